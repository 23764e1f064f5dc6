"""The session's working copy directory and its files."""

from rpd.web.pages.panel.section import PanelSection, SectionContext, TemplateValues
from rpd.workspace import FILES


async def load_files(context: SectionContext) -> TemplateValues:
    services = context.session.services
    return {
        "folder": services.workspace.get_session_directory(context.session.id),
        "documents": services.registry.get_documents(context.session.preset),
        "found": context.paginate_items(sorted(context.records[FILES].items())),
    }


SECTION = PanelSection(
    name="files",
    group="campaign",
    sort_order=30,
    owner_only=True,
    load=load_files,
    watches=(FILES,),
    reads_working_copy=True,
)
