"""The Enron question in one process of the standard library: enron_email.py MAILDIR START END"""

import os
import re
import sys
from collections import Counter
from email.parser import BytesHeaderParser
from email.utils import getaddresses, parseaddr, parsedate_to_datetime

is_inside = re.compile(r"[@.](enron\.com|enron\.net|enron\.co\.uk|enrononline\.com)$").search

maildir, start, end = sys.argv[1:]
parser, interactions = BytesHeaderParser(), set()
for folder, _, names in os.walk(maildir):
    for name in names:
        with open(os.path.join(folder, name), "rb") as file:
            message = parser.parse(file)
        sent = parsedate_to_datetime(message["Date"])
        if not start <= sent.date().isoformat() <= end:
            continue
        sender = parseaddr(message["From"])[1].lower()
        if is_inside(sender):
            lists = [text for name in ("To", "Cc", "Bcc") for text in message.get_all(name, [])]
            for _, address in getaddresses(lists):
                if not is_inside(address.lower()):
                    interactions.add((sent, sender, address.lower()))

counts = Counter(sender for _, sender, _ in interactions)
for sender, count in sorted(counts.items(), key=lambda item: (-item[1], item[0])):
    if count >= 2:
        print(f"{sender}\t{count}")
