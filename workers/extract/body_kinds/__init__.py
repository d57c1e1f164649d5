"""Recognises a body that is not the page's content: an interstitial, a redirect or a shell."""
