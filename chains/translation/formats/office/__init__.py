"""Word, PowerPoint and Excel: archives of XML, in which text is paragraphs of runs."""
