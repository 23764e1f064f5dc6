"""Converts the reference replies of benchmark scenes to a `ModelServer` script."""

from rpd.playtest.loading import load_script
from tests.support.model_server import build_tool_call


def build_reference_replies(scene_paths):
    replies = [reply for path in scene_paths for step in load_script(path).script.turns for reply in step.model]
    return [build_tool_call(reply.call, reply.arguments) if reply.call else reply.text for reply in replies]
