"""Reports an invalid style file in `rpd doctor`."""

import asyncio

from rpd.errors import RpdError
from rpd.features.style.files import StyleFiles
from rpd.sessions.health_checks import DoctorContext, DoctorFinding, HealthCheck, report_failure


async def check_style(context: DoctorContext) -> list[DoctorFinding]:
    try:
        await asyncio.to_thread(StyleFiles(context.settings.home, context.settings.workspace_directory).load_style, {})
    except RpdError as error:
        return [report_failure("Style", error.message, "Do that first: the game master plays no turn without it.")]
    return []


HEALTH_CHECK = HealthCheck(check_style, sort_order=50)
