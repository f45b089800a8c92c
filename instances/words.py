"""The word lists of Rossi's experiment, from Kevin Atkinson's SCOWL. Its notice is in data/SCOWL-COPYRIGHT."""

from importlib.resources import files

from certiclust.core.validation import check_choice

WORD_LISTS = {
    "scowl10": "4,373 very common English words: SCOWL's smallest list",
    "singular": "3,205 of those words, without plurals and possessives",
    "stems": "2,224 Porter stems of those words",
}


def words(name: str = "stems") -> list[str]:
    """One of `WORD_LISTS`, in alphabetical order."""
    path = files("certiclust.instances") / "data" / f"{check_choice(name, 'name', WORD_LISTS)}.txt"
    return path.read_text(encoding="utf-8").split()
