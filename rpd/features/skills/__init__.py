"""The hook that lists skills in the prompt, and the tool that loads one."""

lazy from rpd.features.skills.health import OFFLINE_CHECK
lazy from rpd.features.skills.injectors import create_skills_hook
lazy from rpd.features.skills.loader import create_skill_loader
lazy from rpd.features.skills.tools import create_skill_tool
lazy from rpd.sessions.extensions import Extension
lazy from rpd.sessions.services import Services
lazy from rpd.web.assets import WebAssets


def provide(services: Services) -> list[Extension]:
    skills = create_skill_loader(services.config.settings)
    return [create_skill_tool(skills), create_skills_hook(skills), OFFLINE_CHECK, WebAssets(__name__)]
