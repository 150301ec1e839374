"""How many files of a folder `ingest` and markitdown read rightly. Needs LibreOffice and Poppler's `pdftotext`.

    python -m benchmarks.retrieval.documents FOLDER

The reference is `pdftotext`'s text of a PDF, or of the PDF that LibreOffice prints of a file. A reader has lost text
if it lacks more than 2% of the reference's words, and at least two. It has misread a file if it fails its check below.
Other kinds of file have no reference, and count only if they have a check.
"""

import re
import subprocess
import sys
import unicodedata
from collections import Counter
from pathlib import Path

from aiservice.rag import Repository
from benchmarks import environments

PRINTED = (".docx", ".odt", ".rtf", ".pptx", ".odp", ".xlsx", ".xlsm", ".xls", ".ods", ".html", ".htm")
CHECKS = {
    "jo.pdf": "わたくしといふ現象は",
    "kampo.pdf": "青色の灯火",
    "issue_566_test_1.pdf": "黎荣",
    "fake-bold-sample.pdf": "BOLD TEXT SAMPLE",
    "google-doc-document.pdf": r"83,190,556\D",
    "multi-column-2p.pdf": "relies on efficient passage",
    "libreoffice-form.pdf": "Alice",
    "AcroForm_TEST_compiled.pdf": "AcroForm tests",
    "docx_checkboxes.docx": "☒ Orange juice",
    "docx_list_resumed_numbering.docx": r"3\. Third ordered item",
    "drawingml.docx": "Category 3",
    "pptx_chart.pptx": "Q3",
    "test_mskanji.csv": "名古屋",
    "umlauts-non-utf8.md": "äöüß",
    "stanley-cups-utf-16.csv": "Maple Leafs",
    "fake-email-b64.eml": "Roses are red",
    "winter-sports.epub": "Switzerland",
    "factbook-utf-16.xml": "Port of Spain",
    "test_notebook.ipynb": r"print\(.markitdown.\)",
}
"""What a reader sees in these sample files of docling, unstructured, pdfminer.six, py-pdf and markitdown."""
MARKITDOWN = """
import sys, pathlib, markitdown
convert = markitdown.MarkItDown().convert_local
for source, target in zip(sys.argv[1::2], sys.argv[2::2]):
    try:
        pathlib.Path(target).write_text(convert(source).markdown, errors="replace")
    except Exception:
        pathlib.Path(target).write_text("")
"""


def words(text: str) -> set[str]:
    """Each letter of Chinese and Japanese counts as one. Numbers do not, as their formats differ."""
    text = re.sub(r"[\\\xad]", "", unicodedata.normalize("NFKC", text)).casefold()
    return set(re.findall(r"[\u3040-\u9fff]|[^\W\d_\u3040-\u9fff]{3,}", text))


def reference(path: Path, kept: Path) -> str:
    if not (text := kept / f"{path.stem}.txt").exists():
        pdf = path if path.suffix == ".pdf" else kept / f"{path.stem}.pdf"
        if path.suffix in PRINTED:
            whole_sheets = ':calc_pdf_Export:{"SinglePageSheets":{"type":"boolean","value":"true"}}'
            kind = "pdf" + whole_sheets * bool(re.match(r"\.(xls|ods)", path.suffix))
            command = ["timeout", "120", "soffice", "--headless", "--convert-to", kind, "--outdir", kept, path]
            subprocess.run(command, capture_output=True)
        text.write_bytes(subprocess.run(["pdftotext", pdf, "-"], capture_output=True).stdout)
    return text.read_text(errors="replace")


def fault(path: Path, text: str, wanted: set[str]) -> str:
    if path.name in CHECKS and not re.search(CHECKS[path.name], " ".join(text.split())):
        return f"it lacks {CHECKS[path.name]!r}"
    # Not word by word, as the reference breaks a word that is wider than its cell.
    found = " ".join(words(text) | words(re.sub(r"-\s*", "", text)))
    lost = sorted(word for word in wanted if word not in found)
    return f"it lacks {len(lost)} of {len(wanted)} words: {lost[:8]}" if len(lost) > max(1, len(wanted) / 50) else ""


def main(folder: Path) -> None:
    files = sorted(each for each in folder.rglob("*") if each.suffix in (".pdf", *PRINTED) or each.name in CHECKS)
    kept = {path: environments.ROOT / ".bench/documents" / path.relative_to(folder) for path in files}
    for each in kept.values():
        each.mkdir(parents=True, exist_ok=True)
    python = environments._environment("markitdown", ("markitdown[docx,pdf,pptx,xls,xlsx]",))
    todo = [each for path in files if not (theirs := kept[path] / "markitdown").exists() for each in (path, theirs)]
    subprocess.run([python, "-c", MARKITDOWN, *todo], stderr=subprocess.DEVNULL, check=True)
    counts: dict[str, Counter[str]] = {"aiservice": Counter(), "markitdown": Counter()}
    for path in files:
        wanted = words(reference(path, kept[path]))
        with Repository(embeddings=None) as repository:
            report = repository.ingest(path, progress=False, chunk_size=10_000)
            ours = "\n".join(f"{each.metadata.get('sheet', '')} {each.text}" for each in repository.documents())
        theirs = (kept[path] / "markitdown").read_text()
        for name, text, gaps in (("aiservice", ours, report.incomplete), ("markitdown", theirs, None)):
            wrong = fault(path, text, wanted)
            verdict = "right" if not wrong else "wrong, with a report" if gaps else "wrong, without a report"
            counts[name][verdict if text.strip() else "refused, or no text"] += 1
            if name == "aiservice" and wrong:
                print(f"{path.relative_to(folder)}: {wrong}", *[*report.failed.values(), *gaps.values()], sep="\n    ")
    for name, each in counts.items():
        print(f"{name}, {len(files)} files: {dict(sorted(each.items()))}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
