"""Store, search and show a session's images.

A tool that creates an image needs one call: `await show_picture(context, data, label="The vault")`.
"""

import asyncio
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace

from rpd.errors import Invalid, TooLarge
from rpd.formats.images import sanitize_image
from rpd.game.characters import CHARACTERS, Roster
from rpd.game.images import CHOSEN, IMAGE_ID_LENGTH, IMAGES, PORTRAITS, format_portrait_key, map_card_images
from rpd.loop.log import SessionLog
from rpd.loop.model import ImageReference
from rpd.loop.records import Change
from rpd.loop.tools import Outcome, ToolContext, ToolValue
from rpd.portraits import find_subject_id, select_portraits, validate_subject_names
from rpd.store import assets
from rpd.store.assets import Asset, AssetKind, AssetSource
from rpd.store.blobs import compute_digest
from rpd.text import fold_text
from rpd.workspace import FILES

# Decoding a photograph takes hundreds of megabytes, and one upload may contain dozens.
_IMAGE_EXECUTOR = ThreadPoolExecutor(2, "rpd-pictures")


@dataclass(frozen=True)
class AssetMetadata:
    """Descriptive fields of an asset, also used as a search filter."""

    kind: AssetKind | None = None
    label: str = ""
    characters: Sequence[str] = ()
    tags: Sequence[str] = ()
    prompt: str = ""


async def show_picture(
    context: ToolContext, data: bytes, *, label: str, kind: AssetKind = "other", to_model: bool = False
) -> Outcome:
    """Store the image `data` and show it in the chat. Callers may extend the outcome's value and changes.

    Pass `to_model=True` to send it to a model that supports images. Raises if `data` is not an image.
    """
    library = AssetLibrary(context.log)
    asset = await library.add_asset(data, "generated", AssetMetadata(kind, label))
    return replace(library.show_asset(asset), pictures=(to_image_reference(asset),) if to_model else ())


def to_image_reference(asset: Asset) -> ImageReference:
    return ImageReference(asset.id, asset.blob, asset.width, asset.height, asset.label)


@dataclass(frozen=True)
class AssetLibrary:
    log: SessionLog

    @property
    def roster(self) -> Roster:
        return Roster.from_records(self.log.state.records[CHARACTERS])

    async def add_asset(self, data: bytes, source: AssetSource, metadata: AssetMetadata) -> Asset:
        sanitized = await asyncio.get_running_loop().run_in_executor(_IMAGE_EXECUTOR, sanitize_image, data)
        source_digest, blob = await asyncio.to_thread(lambda: (compute_digest(data), compute_digest(sanitized.data)))
        asset = Asset(
            id=source_digest[:IMAGE_ID_LENGTH],
            blob=blob,
            format=sanitized.format,
            source=source,
            kind=metadata.kind or "other",
            label=metadata.label,
            prompt=metadata.prompt,
            width=sanitized.width,
            height=sanitized.height,
            characters=self.resolve_characters(metadata.characters),
            tags=normalize_tags(metadata.tags),
            at=time.time(),
        )
        return await self.log.database.run_write(assets.add_asset, self.log.id, self.log.tree_id, asset, sanitized.data)

    async def get_asset(self, asset_id: str) -> Asset:
        return await self.log.database.run_read(assets.get_asset, self.log.id, asset_id.strip().lower())

    async def search_assets(self, criteria: AssetMetadata, query: str = "") -> list[Asset]:
        """Return assets, newest first, that match `criteria` and contain every word of `query`."""
        await self._import_card_portraits()
        characters, tags = self.resolve_characters(criteria.characters).keys(), set(normalize_tags(criteria.tags))
        matches = [
            asset
            for asset in await self.log.database.run_read(assets.list_assets, self.log.id)
            if criteria.kind in (None, asset.kind) and characters <= asset.characters.keys() and tags <= {*asset.tags}
        ]
        if terms := fold_text(query).split():
            return await asyncio.to_thread(lambda: [asset for asset in matches if self._contains_terms(asset, terms)])
        return matches

    async def load_portrait_ids(self) -> dict[str, str]:
        """Map character ids to portrait asset ids, preferring chosen, uploaded, generated, then card images."""
        return await self._import_card_portraits() | await select_portraits(self.log, self.log.state.records)

    async def find_portrait(self, character_id: str) -> Asset | None:
        asset_id = (await select_portraits(self.log, self.log.state.records)).get(character_id)
        asset_id = asset_id or (await self._import_card_portraits(character_id)).get(character_id)
        return await self.get_asset(asset_id) if asset_id else None

    def validate_subjects(self, metadata: AssetMetadata, *, allow_new: bool) -> None:
        """Raise `NotFound` if `metadata` describes a portrait of an unknown character."""
        if metadata.kind == "portrait":
            names = self.resolve_characters(metadata.characters).values()
            validate_subject_names(self.log.state.records, names, allow_new=allow_new)

    def build_choice_changes(self, asset: Asset, metadata: AssetMetadata) -> list[Change]:
        """If `metadata` describes a portrait of one character, make `asset` their portrait, whatever its source."""
        ids = [*self.resolve_characters(metadata.characters)] if metadata.kind == "portrait" else []
        return [Change(PORTRAITS, format_portrait_key(ids[0], CHOSEN), asset.id)] if len(ids) == 1 else []

    async def is_portrait_unassigned(self, asset: Asset) -> bool:
        """Return whether the character in `asset` has no listed portrait from the same source."""
        portrait_id = self.log.state.records[PORTRAITS].get(_get_portrait_key(asset), "")
        return not (await self.log.database.run_read(assets.get_listed_flags, self.log.id, [portrait_id])).get(
            portrait_id
        )

    def show_asset(self, asset: Asset, *, set_portrait: bool = True) -> Outcome:
        """Return an outcome that displays `asset`. Every displayed image is listed under the `pictures` key."""
        value = {**self.describe_asset(asset), "pictures": [asdict(to_image_reference(asset))]}
        notice = f'A person showed the picture {asset.id}, "{asset.label}".'
        return Outcome(value, self.build_asset_changes(asset, set_portrait=set_portrait), notice=notice)

    def build_asset_changes(self, asset: Asset, *, set_portrait: bool = True) -> list[Change]:
        """Record `asset`. With `set_portrait`, a portrait of one character is also assigned to them."""
        changes = [Change(IMAGES, asset.id, asset.label)]
        if set_portrait and (key := _get_portrait_key(asset)):
            changes.append(Change(PORTRAITS, key, asset.id))
        return changes

    def build_portrait_removals(self, asset: Asset) -> list[Change]:
        """Return the changes that remove every portrait assignment of `asset`."""
        portraits = self.log.state.records[PORTRAITS]
        return [Change(PORTRAITS, key) for key, id in portraits.items() if id == asset.id]

    def describe_asset(self, asset: Asset) -> ToolValue:
        return {
            "id": asset.id,
            "kind": asset.kind,
            "label": asset.label,
            "characters": self._list_character_names(asset),
            "tags": asset.tags,
            "prompt": asset.prompt,
            "source": asset.source,
        }

    def resolve_characters(self, names: Iterable[str]) -> dict[str, str]:
        """Map character ids to names. A partial name, such as "Mara", resolves if exactly one character matches."""
        roster, names_by_id = self.roster, {}
        for name in names:
            candidates = [] if roster.find_character(name) else roster.list_partial_matches(name)
            id, full_name = roster.resolve_name(candidates[0].id if len(candidates) == 1 else name)
            names_by_id[id] = full_name
        return names_by_id

    def _list_character_names(self, asset: Asset) -> list[str]:
        characters_by_id = self.roster.by_id if asset.characters else {}
        return [characters_by_id[id].name if id in characters_by_id else name for id, name in asset.characters.items()]

    def _contains_terms(self, asset: Asset, terms: Sequence[str]) -> bool:
        characters_by_id = self.roster.by_id if asset.characters else {}
        names = [name for id in asset.characters if id in characters_by_id for name in characters_by_id[id].names]
        text = fold_text(" ".join([asset.label, asset.prompt, *asset.tags, *asset.characters.values(), *names]))
        return all(term in text for term in terms)

    async def _import_card_portraits(self, only_id: str | None = None) -> dict[str, str]:
        portrait_ids = {}
        for character_id, blob in map_card_images(self.log.state.records[FILES], self.roster).items():
            if only_id not in (None, character_id):
                continue
            asset = await self.log.database.run_read(assets.find_asset, self.log.id, blob[:IMAGE_ID_LENGTH])
            metadata = AssetMetadata("portrait", self.roster.resolve_name(character_id)[1], [character_id])
            try:
                asset = asset or await self.add_asset(await self.log.read_blob(blob), "card", metadata)
            except Invalid, TooLarge:
                continue  # The card remains usable without its portrait.
            if asset.listed:
                portrait_ids[character_id] = asset.id
        return portrait_ids


def normalize_tags(tags: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(map(fold_text, tags)))


def _get_portrait_key(asset: Asset) -> str:
    subject_id = find_subject_id(asset)
    return format_portrait_key(subject_id, asset.source) if subject_id and asset.source != "card" else ""
