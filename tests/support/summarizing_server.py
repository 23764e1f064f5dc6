"""A mock model that returns long narration, to fill a small context window, and answers summary requests."""

from tests.support.model_server import ModelServer

CONTEXT_WINDOW = 8192
ENGLISH_NARRATION, CHINESE_NARRATION = "The rain keeps on. " * 30, "雨一直下个不停。" * 20


def is_summary_request(body):
    return "Reply with the summary alone" in body["messages"][-1]["content"]


class SummarizingServer(ModelServer):
    """Answers summary requests without consuming `script`, because they arrive from a background task."""

    narration = ENGLISH_NARRATION
    daemon_settings = frozendict(narration_check="report")  # The narration is one repeated sentence.
    summary = "Mara is owed forty crowns."

    async def _get_next_reply(self, body):
        if is_summary_request(body):
            self.script.insert(0, self.summary)
        elif not self.script:
            self.script.append(self.narration)
        return await super()._get_next_reply(body)

    @property
    def summary_requests(self):
        return list(filter(is_summary_request, self.requests))


async def play_until_summarised(game, model):
    for turn in range(1, 200):
        assert (await game.say(f"Move {turn}."))["status"] == "completed"
        await game.wait_until_idle()
        if model.summary_requests:
            return turn
    raise AssertionError("the model received no summary request in 199 turns")
