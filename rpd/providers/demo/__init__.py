"""The scripted DM that plays when no model is connected."""

from rpd.providers.demo.dm import generate_demo_reply
from rpd.providers.scripted import ScriptedModel

DEMO_MODEL = ScriptedModel(generate_demo_reply, name="demo", chunk_delay_seconds=0.008)
