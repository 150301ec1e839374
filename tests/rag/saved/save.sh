#!/bin/sh
# Has LibreOffice save the three sources in the formats that the loaders read. The files here are from version 7.4.
set -e
cd "$(dirname "$0")"
for format in docx pdf html odt rtf epub; do soffice --headless --convert-to $format handbook.fodt; done
for format in xlsx xls ods; do soffice --headless --convert-to $format prices.fods; done
soffice --headless --convert-to 'csv:Text - txt - csv (StarCalc):44,34,76' prices.fods
for format in pptx odp; do soffice --headless --convert-to $format roadmap.fodp; done
