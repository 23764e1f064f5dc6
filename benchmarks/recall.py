"""Play 1,000 turns through the daemon, then query the inserted facts with paraphrases.

python -m benchmarks.recall [--embedding-model NAME --embedding-base-url URL]
"""

import argparse
import asyncio
import tempfile

import structlog

from benchmarks.recall_story import (
    LANGUAGES,
    SPLITS,
    TURN_COUNT,
    generate_story,
    list_neutral_inputs,
    parse_facts,
    select_split,
)
from tests.support.client import InProcessRpd, get_prompt_text
from tests.support.model_server import ModelServer

SEARCH_CHARS = 2000
HEADING = "[Recalled from earlier turns]"


class RecallDriver:
    """Drives a game whose model returns scripted narration and summaries that contain no facts."""

    def __init__(self, model, game):
        self.model, self.game = model, game

    async def play_turn(self, text, narration="Time passes."):
        """Play one turn and return its first model request."""
        self.model.requests.clear()
        self.model.script = [narration, "The story so far is long."]
        assert (await self.game.say(text))["status"] == "completed"
        await self.game.wait_until_idle()
        return self.model.requests[0]

    async def play_and_rewind(self, text):
        """Play one turn and rewind it, so that queries are independent."""
        request = await self.play_turn(text)
        await self.game.rewind(TURN_COUNT)
        return request

    async def can_find(self, fact):
        response = await self.game.get("/recall", q=fact.question, chars=SEARCH_CHARS)
        return any(fact.answer in result["text"] for result in response["results"])


def has_recall_block(request):
    return HEADING in request["messages"][-1]["content"]


def format_ratio(outcomes):
    return f"{sum(outcomes)}/{len(outcomes)}"


async def measure_recall(name, language, seed, settings):
    with tempfile.TemporaryDirectory() as home:
        async with ModelServer() as model, InProcessRpd(model, home=home, **settings) as rpd:
            driver, texts = RecallDriver(model, await rpd.new_game()), generate_story(language, seed)
            turns = zip(texts[::2], texts[1::2], strict=True)
            story_injections = [has_recall_block(await driver.play_turn(*turn)) for turn in turns]
            session = await rpd.daemon.get_session(driver.game.id)
            if embedding := rpd.daemon.services.recall.start_embedding(session.log):
                await embedding
            for split in SPLITS:
                split_facts = select_split(parse_facts(language), split)
                search_hits = [await driver.can_find(fact) for fact in split_facts]
                request_hits = [
                    fact.answer in get_prompt_text(await driver.play_and_rewind(fact.question)) for fact in split_facts
                ]
                neutral_injections = [
                    has_recall_block(await driver.play_and_rewind(text))
                    for text in select_split(list_neutral_inputs(language), split)
                ]
                print(
                    f"{name}, {split}: search finds {format_ratio(search_hits)}, reaches the "
                    f"request {format_ratio(request_hits)}, "
                    f"speaks up on idle input {format_ratio(neutral_injections)}"
                )
            print(f"{name}: spoke up during the story {format_ratio(story_injections)}")


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--embedding-model")
    parser.add_argument("--embedding-base-url")
    settings = vars(parser.parse_args())
    seed = settings.pop("seed")
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger("warning"))
    for name, language in LANGUAGES.items():
        await measure_recall(name, language, seed, settings)


if __name__ == "__main__":
    asyncio.run(main())
