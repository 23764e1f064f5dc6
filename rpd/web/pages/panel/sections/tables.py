"""Random tables, to roll on and to edit."""

from rpd.game.tables import TABLES, RandomTable
from rpd.tools.tables import TABLE_TOOL
from rpd.web.pages.panel.section import PanelSection, SectionContext, TemplateValues


async def load_tables(context: SectionContext) -> TemplateValues:
    tables = context.records[TABLES]
    if context.query.part:
        record = context.find_requested_item(tables)
        return {"table": RandomTable.model_validate(record) if record else None}
    return {"found": context.paginate_items(list(tables.items()))}


SECTION = PanelSection(
    name="tables",
    group="play",
    sort_order=30,
    owner_only=True,
    load=load_tables,
    watches=(TABLES,),
    tool=TABLE_TOOL.name,
    script="/static/js/panel/tables.js",
)
