"""Measure how much a report's layout changes its answers.

    python -m scripts.score_layouts REPORTS... [--task ct-chest] [--show]

An input is a corpus file, or JSON Lines with a `text` on each line. Every report is labelled as it
is and in each layout below.
A silent change is an answer that differs from the original's and is not sent to review.
"""

import argparse
import base64
import html
import json
import re
import textwrap
from pathlib import Path

import firstread as fr
from corpus.markup import load_passages

HEADING = re.compile(r"^([A-Z][A-Za-z /]{2,30}):", re.MULTILINE)
FINDINGS_HEADING = re.compile(r"^(?:findings|report) ?:\s*", re.IGNORECASE | re.MULTILINE)


def wrap_lines(text, width=72):
    return "\n".join(textwrap.fill(line, width) for line in text.split("\n"))


def put_sentences_on_lines(text):
    return re.sub(r"(?<=[a-z)]\.) +(?=[A-Z])", "\n", text)


def remove_full_stops(text):
    return re.sub(r"(?<![\n\d]\d)(?<!^\d)\.(?=\s|$)", "", text)


def insert_page_breaks(text, lines_per_page=9):
    lines = wrap_lines(text).split("\n")
    pages = [lines[i : i + lines_per_page] for i in range(0, len(lines), lines_per_page)]
    header = ["Department of Radiology", "Patient: TEST, SAMPLE   MRN: 0041001", ""]
    return "\n\f".join(
        "\n".join([*header, *page, "", f"Page {number} of {len(pages)}"])
        for number, page in enumerate(pages, start=1)
    )


def format_markdown(text):
    text = re.sub(r"^(FINDINGS|IMPRESSION): *\n?", r"## \1\n\n", text, flags=re.MULTILINE)
    return HEADING.sub(r"**\1:**", text)


def format_html(text):
    paragraphs = HEADING.sub(r"<b>\1:</b>", html.escape(text)).split("\n\n")
    body = "\n".join(f"<p>{paragraph.replace(chr(10), '<br>')}</p>" for paragraph in paragraphs)
    return (
        f"<html><head><style>p {{ margin: 0 }}</style></head><body>{wrap_html(body)}</body></html>"
    )


def wrap_html(markup):
    return textwrap.fill(markup, 90, break_on_hyphens=False, break_long_words=False)


def format_rtf(text):
    escaped = re.sub(r"[\\{}]", r"\\\g<0>", text)
    escaped = re.sub(r"[^\x00-\x7f]", lambda match: f"\\u{ord(match[0])}?", escaped)
    body = HEADING.sub(r"{\\b \1:}", escaped).replace("\n", "\\par\n")
    return f"{{\\rtf1\\ansi\\deff0{{\\fonttbl{{\\f0 Arial;}}}}\\f0\\fs20 {body}}}"


def omit_findings_heading(text):
    """The findings follow the history with no heading, and the technique comes last."""
    *preamble, body = FINDINGS_HEADING.split(text, maxsplit=1)
    body = put_sentences_on_lines(body)
    return f"{''.join(preamble)}History: Cough.\n{body}\nTechnique: Standard protocol"


LAYOUTS = {
    "one line": lambda text: " ".join(text.split()),
    "glued lines": lambda text: text.replace("\n", ""),
    "glued sentences": lambda text: put_sentences_on_lines(text).replace("\n", ""),
    "hard wraps at 72": wrap_lines,
    "hard wraps at 40": lambda text: wrap_lines(text, 40),
    "double spacing": lambda text: wrap_lines(text).replace("\n", "\n\n"),
    "capitals": str.upper,
    "capitals, wrapped": lambda text: wrap_lines(text.upper()),
    "no full stops": remove_full_stops,
    "no full stops, a sentence a line": lambda t: remove_full_stops(put_sentences_on_lines(t)),
    "page breaks": insert_page_breaks,
    "literal \\n": lambda text: wrap_lines(text).replace("\n", "\\n"),
    "\\.br\\": lambda text: wrap_lines(text).replace("\n", "\\.br\\"),
    "_x000D_": lambda text: wrap_lines(text).replace("\n", "_x000D_\n"),
    "Markdown": format_markdown,
    "HTML": format_html,
    "RTF": format_rtf,
    "base64 RTF": lambda text: base64.b64encode(format_rtf(text).encode()).decode(),
    "no findings heading": omit_findings_heading,
}


def read_reports(path):
    if path.suffix == ".txt":
        return [passage.text for passage in load_passages(path)]
    return [json.loads(line)["text"] for line in path.read_text(encoding="utf-8").splitlines()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="+", type=Path)
    parser.add_argument("--task", default="ct-chest")
    parser.add_argument("--model", default="mentions")
    parser.add_argument("--show", action="store_true", help="print each silent change's evidence")
    arguments = parser.parse_args()
    reports = [report for path in arguments.inputs for report in read_reports(path)]
    labeller = fr.load(arguments.model)
    originals = labeller.ask_many(reports, arguments.task)
    answer_count = sum(len(result.decisions) for result in originals)
    positive_count = sum(bool(d) for result in originals for d in result.decisions.values())
    review_count = sum(len(result.review) for result in originals)
    print(f"{len(reports)} reports, {positive_count} positives, {review_count} answers in review")
    print(f"{'Layout':34}Silent changes per 100 positives   More answers in review")
    for name, apply_layout in LAYOUTS.items():
        results = labeller.ask_many(list(map(apply_layout, reports)), arguments.task)
        changes = [
            (question, original.evidence.get(question), result.evidence.get(question))
            for original, result in zip(originals, results, strict=True)
            for question, decision in result.decisions.items()
            if decision != original.decisions[question] and question not in result.review
        ]
        added_reviews = sum(len(result.review) for result in results) - review_count
        rate = 100 * len(changes) / positive_count
        print(f"{name:34}{rate:32.2f}{added_reviews / answer_count:25.2%}", flush=True)
        for change in changes if arguments.show else ():
            print("   ", *map(repr, change))


if __name__ == "__main__":
    main()
