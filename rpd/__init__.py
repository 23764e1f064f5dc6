"""A self-hosted AI game master for tabletop role-play.

These names are the public Python API. They are imported lazily, to keep CLI start-up fast.
"""

lazy from rpd.daemon.embedded import Game, Home, open_home
lazy from rpd.errors import Invalid, RpdError
lazy from rpd.loop.events import Block, Section, ToolAnswered
lazy from rpd.loop.hooks import ALLOW, Guard, Offer, ResultHook, Step, StepHook, SystemHook, ToolUse, Verdict
lazy from rpd.loop.records import Change
lazy from rpd.loop.tools import Arguments, Outcome, Tool, ToolContext
lazy from rpd.sessions.broadcaster import Piece, Update, Waiting
lazy from rpd.sessions.change_listeners import ChangeListener
lazy from rpd.sessions.collection import Collection
lazy from rpd.sessions.display_blocks import DisplayBlock, ImagesBlock, RollBlock, TextBlock
lazy from rpd.sessions.extensions import Always, Extension, GlobalTools
lazy from rpd.sessions.health_checks import DoctorFinding, HealthCheck
lazy from rpd.sessions.services import Services
lazy from rpd.sessions.tool_views import ToolView
lazy from rpd.sessions.turn_result import TurnResult
lazy from rpd.sessions.updates import Message, ToolResult, TurnEnd
lazy from rpd.tools.asset_library import show_picture
lazy from rpd.web.assets import WebAssets
lazy from rpd.web.pages.panel.section import PanelSection, SectionContext
lazy from rpd.web.routing import RouteTable

__all__ = [
    "ALLOW", "Always", "Arguments", "Block", "Change", "ChangeListener", "Collection", "DisplayBlock", "DoctorFinding",
    "Extension", "Game", "GlobalTools", "Guard", "HealthCheck", "Home", "ImagesBlock", "Invalid", "Message", "Offer",
    "Outcome", "PanelSection", "Piece", "ResultHook", "RollBlock", "RouteTable", "RpdError", "Section",
    "SectionContext", "Services", "Step", "StepHook", "SystemHook", "TextBlock", "Tool", "ToolAnswered", "ToolContext",
    "ToolResult", "ToolUse", "ToolView", "TurnEnd", "TurnResult", "Update", "Verdict", "Waiting", "WebAssets",
    "open_home", "show_picture",
]  # fmt: skip
