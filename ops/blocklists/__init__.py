"""Downloads blocklists and compiles them into the indexes that `unfurld.blocklists` searches."""
