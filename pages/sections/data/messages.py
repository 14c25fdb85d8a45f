"""The engine's messages name command-line options. Here they name this page's controls."""

import re
from typing import Literal

from pages.sections.data.draft import drafts
from pages.widgets.text import say

# In order: the first that fits a phrase counts.
PHRASES = {
    r"pass --columns (HEAD,RELATION,TAIL(, by name or by number from 1)?|[\d,]*\d)": (
        "choose the Head, Relation and Tail columns"
    ),
    r"pass --separator( \w+ or --separator \w+)?": "choose the Separator",
    r"pass --header": 'set First row to "is a header"',
    r"pass --no-header": 'set First row to "is data"',
    r"pass --encoding ((?:cp|gb|big|utf)[\w-]*)": r"set Encoding to \1",
    r"pass --encoding": "choose an Encoding",
    r"pass --sheet with": "give a Role to",
    r"pass --language": "set Language of labels",
    r"pass --ids-per-type": 'set One id, two types to "two entities"',
    r"pass --no-ids-per-type": 'set it to "one entity"',
    r'set "skip_comments" to false': 'untick "Skip lines that start with #"',
    r"read the file as a link table in a mapping file": 'set its Role to "Links of one relation"',
    r'call it "entities" and put it in a folder with the facts': 'set its Role to "Entities"',
    r"give a table of triples, of training facts or of links": 'add a file of facts, or set a Role to "Facts"',
    r"^--encoding:": "Encoding:",
    r"^--language:": "Language of labels:",
    r"--sync removes them": '"Match the whole file" removes them',
    r"Finish its build first: kgcore build .*": "Finish its build first: Resume it in the list of workspaces.",
    r"--described-only": '"Only entities with a description"',
    r"--cold-start": "a cold start",
    r"--target": "Target relation",
    r" A larger --holdout may help\.": "",
    r"pass --overwrite to replace it, or --name to keep both": "choose another score function",
}


def in_page_words(text: str) -> str:
    for phrase, words in PHRASES.items():
        text = re.sub(phrase, words, text)
        text = re.sub(phrase[0].upper() + phrase[1:], words[:1].upper() + words[1:], text)
    return text


def tell(text: str, style: Literal["plain", "quiet", "info", "warning", "error"]) -> None:
    """Say a message of the engine's, without the folder that holds the uploads."""
    for draft in drafts().values():
        for name, path in draft.uploads.items():
            text = text.replace(str(path), name)
    say(in_page_words(text), style)
