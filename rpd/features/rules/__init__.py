"""The rules engine: sheets, actions, encounters and rulesets."""

lazy from rpd.features.rules.collection import RULES_COLLECTIONS
lazy from rpd.features.rules.engine import RulesEngine
lazy from rpd.features.rules.injectors import create_rules_hook
lazy from rpd.features.rules.listeners import OWNERSHIP_LISTENER, create_ruleset_listener
lazy from rpd.features.rules.prompt import TOOL_ADAPTER
lazy from rpd.features.rules.provider import create_rules_provider
lazy from rpd.features.rules.reactions import create_reaction_guard
lazy from rpd.features.rules.tools import create_rules_tools
lazy from rpd.features.rules.views import RULES_VIEWS
lazy from rpd.features.rules.web import list_web_extensions
lazy from rpd.sessions.extensions import Always, Extension
lazy from rpd.sessions.services import Services
lazy from rpd.web.assets import WebAssets


def provide(services: Services) -> list[Extension]:
    engine = services.get_singleton(RulesEngine)
    return [
        WebAssets(__name__),
        *list_web_extensions(),
        *RULES_COLLECTIONS,
        *RULES_VIEWS,
        *create_rules_tools(engine),
        create_rules_provider(engine),
        create_rules_hook(engine),
        create_ruleset_listener(engine),
        OWNERSHIP_LISTENER,
        TOOL_ADAPTER,
        Always(create_reaction_guard(engine, services)),
    ]
