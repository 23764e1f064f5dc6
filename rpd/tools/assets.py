"""The `rp_assets` and `read_image` tools."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from rpd.errors import Invalid, NotFound
from rpd.loop.tools import Arguments, Outcome, Tool, ToolContext, ToolValue
from rpd.store import assets
from rpd.store.assets import AssetKind
from rpd.text import truncate_text
from rpd.tools.asset_library import AssetLibrary, AssetMetadata, normalize_tags, to_image_reference
from rpd.tools.coercion import Name, coerce_to_list
from rpd.workspace import FILES

PAGE_SIZE = 30
MAX_PROMPT_PREVIEW_TOKENS = 25
Names = Annotated[list[Name], coerce_to_list(), Field(max_length=30)]


class AssetMetadataArguments(Arguments):
    kind: AssetKind | None = None
    label: Name = ""
    characters: Names = Field(default_factory=list)
    tags: Names = Field(default_factory=list)

    @property
    def metadata(self) -> AssetMetadata:
        return AssetMetadata(self.kind, self.label, self.characters, self.tags)


class AssetArguments(AssetMetadataArguments):
    actions_by_field = frozendict(q="list", path="import")

    action: Literal["list", "get", "tag", "import"]
    id: Name = ""
    q: Name = ""
    path: str = Field("", max_length=1_000)
    portrait_of: SkipJsonSchema[Name] = ""
    """For `tag`: replaces `kind` and `characters`, so that the image is this character's portrait."""
    offset: SkipJsonSchema[Annotated[int, Field(ge=0)]] = 0
    limit: SkipJsonSchema[Annotated[int, Field(ge=1, le=assets.MAX_ASSETS)] | None] = None


class ReadImageArguments(Arguments):
    id: Name


async def _run_tool(arguments: AssetArguments, context: ToolContext) -> Outcome:
    library = AssetLibrary(context.log)
    if arguments.action == "list":
        limit = arguments.limit or (PAGE_SIZE if context.actor == "model" else assets.MAX_ASSETS)
        matches = await library.search_assets(arguments.metadata, arguments.q)
        page = matches[arguments.offset :][:limit]
        return Outcome({"assets": [library.describe_asset(asset) for asset in page], "total": len(matches)})
    if arguments.action == "import" and arguments.path:
        return await _import_asset(arguments, library, allow_new=context.actor == "model")
    if not arguments.id:
        raise Invalid("invalid_arguments", "Give the picture's id, or the path of a file to import.")
    if arguments.action == "get":
        asset = await library.get_asset(arguments.id)
        return library.show_asset(asset, set_portrait=await library.is_portrait_unassigned(asset))
    if arguments.portrait_of:
        arguments = arguments.model_copy(update={"kind": "portrait", "characters": [arguments.portrait_of]})
    return await _tag_asset(arguments, library, allow_new=context.actor == "model")


async def _import_asset(arguments: AssetArguments, library: AssetLibrary, *, allow_new: bool) -> Outcome:
    path = arguments.path.removeprefix("./")
    if (file := library.log.state.records[FILES].get(path)) is None:
        raise NotFound("file_not_found", f"The session's folder has no {path[:80]!r}. search lists its files.")
    metadata = replace(arguments.metadata, label=arguments.label or path.rpartition("/")[2])
    library.validate_subjects(metadata, allow_new=allow_new)
    asset = await library.add_asset(await library.log.read_blob(file["blob"]), "uploaded", metadata)
    changes = [*library.build_asset_changes(asset), *library.build_choice_changes(asset, metadata)]
    return Outcome(library.describe_asset(asset), changes)


async def _tag_asset(arguments: AssetArguments, library: AssetLibrary, *, allow_new: bool) -> Outcome:
    """Update an asset's metadata. Also handles "import" of an attachment, which is already in the library."""
    old, provided_fields = await library.get_asset(arguments.id), arguments.model_fields_set
    asset = replace(
        old,
        kind=arguments.kind or old.kind,
        label=arguments.label or old.label,
        characters=library.resolve_characters(arguments.characters)
        if "characters" in provided_fields
        else old.characters,
        tags=normalize_tags(arguments.tags) if "tags" in provided_fields else old.tags,
    )
    is_subject_changed = (asset.kind, asset.characters.keys()) != (old.kind, old.characters.keys())
    is_chosen = is_subject_changed or not provided_fields.isdisjoint({"kind", "characters"})
    subjects = AssetMetadata(asset.kind, characters=library.describe_asset(asset)["characters"] if is_chosen else ())
    if is_subject_changed:
        library.validate_subjects(subjects, allow_new=allow_new)
    await library.log.database.run_write(assets.update_asset, library.log.id, asset)
    changes = library.build_asset_changes(asset, set_portrait=is_chosen or await library.is_portrait_unassigned(asset))
    changes += library.build_choice_changes(asset, subjects)
    removals = [
        removal
        for removal in library.build_portrait_removals(old)
        if is_subject_changed and removal.key not in {change.key for change in changes}
    ]
    return Outcome(library.describe_asset(asset), [*removals, *changes])


def render_asset(value: ToolValue) -> str:
    if "assets" not in value:
        return f"{'Shown to the players' if 'pictures' in value else 'Kept'}: {_format_asset_line(value)}"
    lines, total = [_format_asset_line(asset) for asset in value["assets"]], value["total"]
    overflow = [f"({len(lines)} of {total}. Narrow the search.)"] * (len(lines) < total)
    return "\n".join(lines + overflow) or "No picture matches."


def _format_asset_line(asset: ToolValue) -> str:
    name = asset["label"] or truncate_text(asset["prompt"].partition("\n")[0], MAX_PROMPT_PREVIEW_TOKENS)
    notes = [", ".join(asset["characters"]), " ".join(f"#{tag}" for tag in asset["tags"])]
    return " | ".join(filter(None, [f"{asset['id']} {asset['kind']}", name, *notes]))


ASSETS_TOOL = Tool(
    "rp_assets",
    "Picture library. get shows one to the players. tag replaces the fields given.",
    AssetArguments,
    _run_tool,
    render_asset,
    listed_parameters=("action", "id", "q"),
)


def create_read_image_tool(
    supports_vision: Callable[[], Awaitable[bool]], is_enabled: Callable[[], bool]
) -> Tool[ReadImageArguments]:
    async def run_tool(arguments: ReadImageArguments, context: ToolContext) -> Outcome:
        library = AssetLibrary(context.log)
        asset, has_vision = await library.get_asset(arguments.id), await supports_vision()
        return Outcome(
            {**library.describe_asset(asset), "seen": has_vision}, pictures=(to_image_reference(asset),) * has_vision
        )

    def render_result(value: ToolValue) -> str:
        if value["seen"]:
            return _format_asset_line(value)
        return (
            f"You cannot see pictures. This is all that is "
            f"known:\n{_format_asset_line(value)}\n{value['prompt']}".strip()
        )

    return Tool(
        "read_image",
        "Look at a picture.",
        ReadImageArguments,
        run_tool,
        render_result,
        offered=lambda _log: is_enabled(),
    )
