"""Signed URLs that grant access to a single image, for browsers that are not logged in to rpd."""

import hmac

from rpd.config.config import DaemonConfig
from rpd.sessions.session import Session

IMAGE_ROUTE = "/v1/pictures/{session_id}/{asset_id}/{signature}"


def build_image_url(session: Session, origin: str, asset_id: str) -> str:
    signature = compute_image_signature(session.services.config, session.id, asset_id)
    return origin + IMAGE_ROUTE.format(session_id=session.id, asset_id=asset_id, signature=signature)


def compute_image_signature(config: DaemonConfig, session_id: str, asset_id: str) -> str:
    """Return an HMAC that does not disclose the owner's token, and becomes invalid when that token changes."""
    mac = hmac.new(config.token.encode(), f"picture/{session_id}/{asset_id}".encode(), "sha256")
    return mac.hexdigest()[:32]
