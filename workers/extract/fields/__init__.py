"""The rules for each field, such as the title or the authors, of a card or an article."""
