<?xml version="1.0" encoding="utf-8"?>
<rss version="2.0">
<channel>
  <title>The Harbour Log</title>
  <link>$base/tides</link>
  <description>Tides, weather and small boats.</description>
  <item>
    <title>Why the tide comes fifty minutes later each day</title>
    <link>$base/tides</link>
    <description>A short guide to reading a tide table.</description>
    <pubDate>Sat, 14 Mar 2026 07:30:00 GMT</pubDate>
  </item>
  <item>
    <title>A day in the harbour, in twelve seconds</title>
    <link>$base/watch/harbour</link>
    <description>Two tides, one lighthouse and a small boat that goes nowhere.</description>
    <pubDate>Tue, 10 Mar 2026 16:00:00 GMT</pubDate>
  </item>
</channel>
</rss>
