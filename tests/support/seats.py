"""Clients that authenticate with a seat or service token instead of the owner's."""

from tests.support.client import ApiClient, GameClient


class TokenClient(ApiClient):
    def __init__(self, rpd, token):
        self._rpd, self.token = rpd, token

    def request_raw(self, method, path, **options):
        return self._rpd.request_raw(method, path, token=self.token, **options)


class PlayerClient(GameClient):
    """A game client that authenticates with an invitation's token."""

    def __init__(self, rpd, session_id, invitation):
        super().__init__(TokenClient(rpd, invitation["token"]), session_id)
        self.seat, self.url, self.token = invitation["id"], invitation["url"], invitation["token"]

    async def send_message(self, text, **fields):
        return await self.post("/messages", {"text": text, **fields})

    async def update_seat(self, **choices):
        return await self.rpd.request_json("PATCH", f"{self.path}/seat", choices)


async def invite_player(game, name):
    return PlayerClient(game.rpd, game.id, await game.post("/invites", {"name": name}))


async def set_rules(game, **rules):
    await game.rpd.request_json("PATCH", f"{game.path}/table", rules)


async def create_service_client(rpd):
    return TokenClient(rpd, (await rpd.request_json("POST", "/api/tokens", {"name": "A service"}))["token"])
