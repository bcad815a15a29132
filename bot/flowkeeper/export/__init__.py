"""An artifact, a run or a month's report as a document, in any of eight formats."""
