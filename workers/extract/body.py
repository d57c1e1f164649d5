"""Finds the part of a page that is the article."""

import re
from functools import lru_cache

from lxml import etree

from unfurld.workers.extract.landmarks import WholePage
from unfurld.workers.extract.page import Element, names_of

INLINE = frozenset(
    "a abbr acronym b bdi bdo big br cite code data del dfn em font i img ins kbd mark nobr q s"
    " samp small span strike strong sub sup time tt u var wbr picture source ruby rt rp".split()
)
HEADINGS = frozenset("h1 h2 h3 h4 h5 h6".split())
_NEVER_TEXT = (
    "head script style svg noscript template iframe object embed video audio canvas map select"
    " textarea button label title"
).split()
_FURNITURE_TAGS = frozenset("nav aside footer form dialog figcaption menu address".split())
_FURNITURE_ROLES = frozenset("navigation complementary contentinfo dialog banner search".split())
_COMMENTS = re.compile(r"comment(?!ary)|kommentare|disqus|respond\b")
_FURNITURE = re.compile(
    r"related|sidebar|footer|cookie|consent|newsletter|subscri|breadcrumb|share|sharing|social"
    r"|advert|sponsor|promo|popup|modal|caption|credit|copyright|byline|author|pagina|recommend"
    r"|navigation|navbar|toolbar|signup|outbrain|taboola|screen-reader|sr-only|visually-?hidden"
    r"|(?<![a-z])(?:nav|menu|ads?|tags|meta|widget|banner|pager|date|rating|print|cta|login)(?![a-z])"
)
_BODY = re.compile(r"(?:article|entry|post|story)[-_]{0,2}(?:body|content|text)(?![a-z_-])")
_STATE = re.compile(r"(?:^| )(?:has|with|no|is|tag|category|format)-\S*")
_HIDDEN = re.compile(r"display: ?none|visibility: ?hidden")

P=dict(short=20,noise=1.0,furn=0.2,boost=1.3,keep=0.5,link=0.6,lead=80,head=1.1)

@lru_cache(maxsize=4096)
def _kind(names: str) -> int:
    names = _STATE.sub("", names)
    if _COMMENTS.search(names):
        return 3
    if _BODY.search(names):
        return 1
    return 2 if _FURNITURE.search(names) else 0


def find_body(page: WholePage) -> Element | None:
    headline = page.headline
    around = set(headline.iterancestors()) if headline is not None else set()
    etree.strip_elements(page.root, *_NEVER_TEXT, with_tail=False)
    names = dict(zip(page.elements, page.names))
    E = list(page.root.iter("*"))
    n = len(E)
    place = {e: i for i, e in enumerate(E)}
    parent = [0] + [place[e.getparent()] for e in E[1:]]
    tags = [e.tag for e in E]
    own = [0] * n; link = [0] * n; text = [0] * n; links = [0] * n; prose = [0] * n; gain=[0]*n
    kind = [0] * n; last=list(range(n))
    for i in range(n - 1, 0, -1):
        e, up, tag = E[i], parent[i], tags[i]
        if t := e.text:
            own[i] += len(t.strip())
        if t := e.tail:
            own[up] += len(t.strip())
        if last[i]>last[up]: last[up]=last[i]
        if tag == "a" and e.get("href"):
            link[i] = own[i]
            links[i] = text[i]; prose[i]=0
        k = _kind(names.get(e, ""))
        if tag in _FURNITURE_TAGS: k = 2
        elif k < 2 and (own[i] or text[i]):
            if e.get("itemprop") == "articleBody": k = 1
            elif e.get("role") in _FURNITURE_ROLES or e.get("hidden") is not None or _HIDDEN.search(e.get("style", "")): k = 2
        if tag == "body": k = 0
        kind[i] = k
        if tag in INLINE:
            own[up] += own[i]; link[up] += link[i]
            own[i]=link[i]=0
        elif own[i]:
            text[i] += own[i]; links[i] += link[i]
            if link[i] < own[i] * P['link'] and tag not in HEADINGS:
                gain[i] = max(0, own[i] - link[i] - P['short'])
                prose[i] += gain[i]
        text[up] += text[i]; links[up] += links[i]
        if k != 3 or e in around: prose[up] += prose[i]
    holds_body=[False]*n
    for i in range(n-1,0,-1):
        if holds_body[i] or (kind[i]==1 and prose[i]>prose[0]*0.25): holds_body[parent[i]]=True
    out = [False] * n; inlink=[False]*n
    for i in range(1, n):
        inlink[i]=inlink[parent[i]] or tags[i]=="a" and E[i].get("href") is not None
        if out[parent[i]]:
            out[i] = True
        elif kind[i] >= 2 and E[i] not in around:
            out[i] = kind[i]==3 and prose[0]>100 or not (holds_body[i] or prose[i] > prose[0] * P['keep'])
    score = [0.0] * n; good=[0]*n
    for i in range(n - 1, 0, -1):
        if own[i]:
            if out[i]: score[i] -= min(own[i],200) * P['furn']
            elif gain[i] and not inlink[i]: score[i] += gain[i]; good[i]+=gain[i]
            elif tags[i] not in HEADINGS or link[i] or inlink[i]: score[i] -= (own[i] if inlink[i] else link[i]+3) * P['noise']
        score[parent[i]] += score[i]; good[parent[i]]+=good[i]
    hp=place.get(headline,0)
    def worth(i):
        return score[i]*(P['boost'] if kind[i]==1 else P['head'] if tags[i]=='article' else 1)*(0.5 if last[i]<hp else 1)
    best=max((i for i in range(n-1,0,-1) if good[i] and tags[i] not in ('p','a')),key=worth,default=None)
    if best is None: return None
    # descend while one child holds nearly all
    while True:
        kids=[place[c] for c in E[best]]
        k=max(kids,key=good.__getitem__,default=None)
        if k is None or tags[k] in ('p','ul','ol') or good[k]<good[best]*P.get('desc',0.85): break
        best=k
    leads=[]
    if hp and hp<best:
        leads=[E[i] for i in range(last[hp]+1,best) if last[i]<best and not out[i] and not inlink[i] and own[i]-link[i]>P['lead'] and link[i]<own[i]*.3 and not text[i]>own[i]][:2]
    drop=[]
    i=best+1
    while i<=last[best]:
        tag=tags[i]
        if out[i] or i==hp and P.get('droph',1) or (tag not in INLINE and text[i] and links[i]>text[i]*P.get('dens',0.7) and good[i]<100 and tag not in ('li','td','tr')):
            drop.append(E[i]); i=last[i]+1
        else: i+=1
    for e in drop:
        e.clear(keep_tail=True)
    root=E[best]
    for e in reversed(leads):
        e.tail=root.text; root.text=None; root.insert(0,e)
    return root
