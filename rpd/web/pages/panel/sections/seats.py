"""The table's seats, its rules, and its retakes."""

from rpd.game.state.facts import STATE
from rpd.sessions.collection import Collection
from rpd.sessions.multiplayer.private_facts import list_private_facts
from rpd.sessions.multiplayer.visible_history import list_branch_changes
from rpd.web.pages.panel.section import PanelSection, SectionContext, TemplateValues
from rpd.web.routing import VIEWER

MAX_LISTED_ITEMS = 20


async def load_seats(context: SectionContext) -> TemplateValues:
    table = context.session.table
    visibility = table.get_visibility_filter(context.request[VIEWER])
    retake_history = await list_branch_changes(context.session.log)
    return {
        "sight": visibility,
        "table": visibility.filter_table_status(table.build_status()),
        "private_facts": context.paginate_items(
            list(list_private_facts(context.thread, table.seats, context.session.services.registry))
            if context.owner
            else []
        ),
        "rules": table.rules,
        "retakes": retake_history[::-1][:MAX_LISTED_ITEMS],
        "retake_count": len(retake_history),
    }


SECTION = PanelSection(
    name="seats",
    group="campaign",
    sort_order=25,
    owner_only=False,
    load=load_seats,
    watches=("table", STATE),
    list_extra_watches=lambda registry: (
        collection.name for collection in registry.list_extensions(Collection) if collection.label_private_record
    ),
    script="/static/js/panel/seats.js",
)
