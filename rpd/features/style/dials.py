"""The style dials, the prompt text for each value, and the named styles."""

from typing import NamedTuple

MIN_DIAL_VALUE, DEFAULT_DIAL_VALUE, MAX_DIAL_VALUE = 1, 3, 5


class DialText(NamedTuple):
    brief: str
    full: str


# `DEFAULT_DIAL_VALUE` has no text, because the persona already describes it.
DIALS: dict[str, dict[int, DialText]] = {
    "pace": {
        1: DialText("lingering", "Play each moment out, and let time pass only when the players move on."),
        2: DialText("unhurried", "Leave room for talk and looking around before anything presses."),
        4: DialText("brisk", "Pass over travel and routine, and bring the next trouble on early."),
        5: DialText("headlong", "Cut straight to the next crisis. Every reply changes the situation."),
    },
    "dice": {
        1: DialText("rare rolls", "Only a turning point is uncertain. Other sound plans simply work."),
        2: DialText("few rolls", "Competence settles small risks, and one roll settles a whole effort."),
        4: DialText("many rolls", "Small risks are uncertain too, and so is how a stranger reacts."),
        5: DialText("constant rolls", "Dice decide every contested step, and also weather, luck and finds."),
    },
    "danger": {
        1: DialText("safe", "Failure costs time or pride. No player's character dies or is maimed."),
        2: DialText("forgiving", "Defeat means capture or loss. A character dies only if the player agrees."),
        4: DialText("harsh", "Foes fight to win and wounds last. Show the threat, then let it land."),
        5: DialText("lethal", "One bad mistake can kill. Warn fairly once, and stage no rescues."),
    },
    "freedom": {
        1: DialText("as written", "Run the module as written. Invent only what it leaves unanswered."),
        2: DialText("close to the module", "Keep the module's plot and cast, and add only small things."),
        4: DialText("loose", "Reorder or replace the module's scenes to follow what the players pursue."),
        5: DialText("improvised", "Treat the module as raw material. Only what has been played is fixed."),
    },
    "detail": {
        1: DialText("bare", "Two or three sentences a reply: what happens, and nothing more."),
        2: DialText("lean", "One or two short paragraphs, with a single telling detail."),
        4: DialText("rich", "Four or five paragraphs, with texture in places, faces and voices."),
        5: DialText("lavish", "Write as a novelist would, at length and for all the senses."),
    },
    "options": {
        1: DialText("no hints", "Never hint at what to do, even when the players are stuck."),
        2: DialText("hints if asked", "Point to a way forward only when a player asks for one."),
        4: DialText("clear leads", "Work two or three visible ways forward into the prose."),
        5: DialText("listed choices", "End each reply with three numbered choices. Any other act is welcome."),
    },
    "tone": {
        1: DialText("grim", "The world is bleak. Victories are partial, and nobody jokes for long."),
        2: DialText("serious", "Play it straight. Humour is dry and rare."),
        4: DialText("light", "Favour banter, swagger and lucky turns."),
        5: DialText("comic", "Play for laughs, with absurd people and mishaps that snowball."),
    },
    "warmth": {
        1: DialText("cold", "Narrate as a detached referee. People are indifferent, and help has a price."),
        2: DialText("reserved", "Narrate coolly. People are wary, and trust comes slowly."),
        4: DialText("friendly", "Be on the players' side. Most people mean well and remember a kindness."),
        5: DialText("tender", "Narrate with open affection, and make time for comfort and friendship."),
    },
}

NAMED_STYLES: dict[str, dict[str, int]] = {
    "classic": {},
    "cinematic": {"pace": 5, "dice": 2, "danger": 2, "freedom": 4, "tone": 4},
    "gritty": {"dice": 4, "danger": 5, "detail": 2, "options": 2, "tone": 2, "warmth": 2},
    "cosy": {"pace": 2, "dice": 2, "danger": 1, "detail": 4, "tone": 4, "warmth": 5},
    "horror": {"pace": 2, "danger": 4, "detail": 4, "options": 2, "tone": 1, "warmth": 2},
    "guided": {"danger": 2, "freedom": 2, "options": 5, "warmth": 4},
}
"""For each style, the dials that differ from `DEFAULT_DIAL_VALUE`."""
