"""Checks JUnit, SARIF, HTML and pcap output. Run it from the top of the repository."""

import argparse
import tempfile
from pathlib import Path

from . import browser, capture, documents
from .cases import Product, write_cases


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument("--screenshots", type=Path, help="save a picture of each page in this folder")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        product = Product(arguments.binary.resolve(), Path(folder))
        cases = write_cases(product.folder)
        for case in cases:
            documents.check_junit(product, case)
            documents.check_sarif(product, case)
        print(f"JUnit and SARIF: {len(cases)} reports of each are valid")
        print(f"pcap: tshark read {capture.check(product)} frames back, with good checksums")
        browser.check(product, cases, arguments.screenshots)
        print(f"HTML: Chromium drove {len(cases)} pages")


main()
