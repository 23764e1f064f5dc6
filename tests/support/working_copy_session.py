"""A real session log with its working copy and file tools, called in the same order as in the daemon."""

from contextlib import asynccontextmanager

from rpd.game.lore.book import WorldBook
from rpd.game.lore.markers import remove_markers
from rpd.loop.events import BranchedEvent, ToolAnswered
from rpd.loop.log import SessionLog
from rpd.loop.tools import ToolContext
from rpd.store import dice_secrets, sessions
from rpd.store.database import Database
from rpd.tools.files import create_file_tools
from rpd.workspace import DOCUMENTS, FILES, WorkingCopy, Workspace

WORLD_BOOK_NAME = "rp-worldbook.md"


def read_working_copy(directory):
    """Return each file's bytes by relative path, with the world book's markers removed."""
    files = (path for path in directory.rglob("*") if path.is_file())
    contents = {path.relative_to(directory).as_posix(): path.read_bytes() for path in files}
    if WORLD_BOOK_NAME in contents:
        text = contents[WORLD_BOOK_NAME].decode(errors="surrogateescape")
        contents[WORLD_BOOK_NAME] = remove_markers(text).encode(errors="surrogateescape")
    return contents


class WorkingCopySession:
    def __init__(self, home, log, documents):
        self.home, self.log, self.documents = home, log, list(documents)
        self.restart()

    @classmethod
    async def create_session(cls, home, database, id, documents):
        row = sessions.SessionRow(id, id, "{}", 0, 0)
        await database.run_write(sessions.insert_session, row)
        session = cls(
            home, SessionLog(database, id, id, await database.run_write(dice_secrets.rotate_secret, id, 0)), documents
        )
        await session.log.append_events(BranchedEvent("open"))
        await session.sync_files()
        return session

    def restart(self):
        """Discard all in-memory state, as a daemon restart does."""
        self.workspace = Workspace(self.home / "workspace", self.home / "state")
        self.directory = self.workspace.get_session_directory(self.log.id)
        self.copy = WorkingCopy(self.workspace, self.log, self.documents)
        self.tools = {tool.name: tool for tool in create_file_tools(self.workspace, self.documents)}

    async def sync_files(self):
        self.copy.schedule_refresh()
        await self.copy.wait_for_sync()

    async def ingest_file_edits(self):
        """Ingest edits from the working copy and return the payloads of the appended events."""
        head = self.log.state.head
        async with self.log.write_lock:
            await self.copy.ingest_edits()
        await self.copy.wait_for_sync()
        return [event.body for event in await self.log.read_branch_events(after=head)]

    async def call_tool(self, name, refresh=True, **raw_arguments):
        tool = self.tools[name]
        outcome = await tool.run(tool.parse_arguments(raw_arguments), ToolContext(self.log, "model"))
        self.result_text = tool.render(outcome.value)
        result_event = ToolAnswered("call", name, self.result_text, outcome.value, tuple(outcome.changes))
        await self.log.append_events(result_event, blobs=outcome.blobs)
        if refresh:
            await self.sync_files()
        return outcome.value

    async def rewind(self, head):
        await self.log.append_events(BranchedEvent("rewind"), onto=await self.log.load_state_at(head))
        await self.sync_files()

    def save_file(self, path, content):
        """Write `content` to `path` as an external editor would."""
        file_path = self.directory / path
        file_path.parent.mkdir(parents=True, exist_ok=True)
        file_path.write_bytes(content.encode() if isinstance(content, str) else content)

    def read_book(self):
        """Return the world book's text from disk, including its markers."""
        return (self.directory / WORLD_BOOK_NAME).read_bytes().decode()

    def read_disk_files(self):
        return read_working_copy(self.directory)

    async def read_stored_files(self):
        files = self.log.state.records[FILES]
        return {path: await self.log.read_blob(record["blob"]) for path, record in files.items()}

    def list_lore(self):
        sections = WorldBook.from_records(self.log.state.records["lore"]).sections.values()
        return [(section.entry.title, section.entry.text) for section in sections]


@asynccontextmanager
async def open_working_copy_session(home):
    database = Database(home / "rpd.db")
    session = await WorkingCopySession.create_session(home, database, "one", DOCUMENTS.values())
    yield session
    await session.copy.wait_for_sync()
    await database.close()
