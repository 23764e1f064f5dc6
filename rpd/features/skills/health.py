"""Reports the installed skills in `rpd doctor`."""

import asyncio

from rpd.features.skills.loader import create_skill_loader
from rpd.sessions.health_checks import DoctorContext, DoctorFinding, HealthCheck, report_failure, report_ok


async def check_skills(context: DoctorContext) -> list[DoctorFinding]:
    skills, errors = await asyncio.to_thread(create_skill_loader(context.settings).load_skills)
    findings = [
        report_failure("Skills", error.message, f"Correct {error.directory}, or remove it.") for error in errors
    ]
    return [*findings, report_ok("Skills", ", ".join(skill.name for skill in skills))] if skills else findings


OFFLINE_CHECK = HealthCheck(check_skills, sort_order=40)
