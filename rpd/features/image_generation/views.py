"""The views of the image tools."""

from rpd.features.image_generation.tools import NO_RETRY_HINT
from rpd.sessions.tool_views import ToolView

IMAGE_VIEWS = tuple(
    ToolView(tool, activity="image", model_error_suffix=NO_RETRY_HINT) for tool in ("generate_image", "edit_image")
)
