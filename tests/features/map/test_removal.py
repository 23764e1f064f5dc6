"""rpd works without the map's package."""

import re
import shutil
from pathlib import Path

from tests.support.process import RpdProcess

ROOT = Path(__file__).parents[3]


def test_no_other_package_imports_the_map():
    paths = (path for path in (ROOT / "rpd").rglob("*.py") if not path.is_relative_to(ROOT / "rpd/features/map"))
    assert [path for path in paths if re.search(r"features(\.| import .*)map\b", path.read_text("utf-8"))] == []


async def test_a_demo_turn_and_every_panel_section_work_without_the_map(tmp_path, home, model, monkeypatch):
    source_directory = tmp_path / "source"
    for name in ("rpd", "presets"):
        shutil.copytree(ROOT / name, source_directory / name)
    shutil.rmtree(source_directory / "rpd/features/map")
    preset_path = source_directory / "presets/dm/preset.toml"
    preset_path.write_text(re.sub(r'"(rp:)?map",', "", preset_path.read_text("utf-8")), "utf-8")
    monkeypatch.chdir(source_directory)

    async with RpdProcess(home, model, RPD_MODEL="demo", PYTHONPATH=str(source_directory)) as rpd:
        game = await rpd.new_game()
        await game.call_tool("rp_state", action="set", location="Gate")
        assert (await game.say("I open the door."))["status"] == "completed"
        async with rpd.request_raw("GET", f"/play/{game.id}/panel") as response:
            section_names = re.findall(r'data-section="(\w+)"', await response.text())
        assert {"scene", "seats", "map"} & {*section_names} == {"scene", "seats"}
        paths = ["/settings", f"/play/{game.id}", *(f"/play/{game.id}/panel/{name}" for name in section_names)]
        for path, expected_status in {**dict.fromkeys(paths, 200), "/static/map/section.js": 404}.items():
            async with rpd.request_raw("GET", path) as response:
                assert response.status == expected_status, path
