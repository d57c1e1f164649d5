"""Browser workers, which render pages in Chromium and take screenshots. See docs/browser.md."""
