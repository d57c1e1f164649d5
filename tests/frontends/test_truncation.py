"""`words` and `chars` in Chinese and Japanese, which are written without spaces."""

import pytest

from unfurld.frontends.render.text import truncate_chars, truncate_words

FIRST, SECOND, THIRD = "渡轮将于四月恢复通航。", "船员们更换了码头的木板！", "月票可在售票亭购买。"
CHINESE = FIRST + SECOND + THIRD


@pytest.mark.parametrize(
    ("text", "limit", "kept"),
    [
        (CHINESE, 1, FIRST),
        (CHINESE, 6, FIRST),
        (CHINESE, 10, FIRST + SECOND),
        (CHINESE, 50, CHINESE),
        ("新しいフェリーです。iPhoneで予約できます。", 4, "新しいフェリーです。"),
        ("他说：“明天开船。”大家都很高兴，纷纷去买票。", 3, "他说：“明天开船。”"),
        ("「出ます。」と船長は言った。切符は売店にあります。", 2, "「出ます。」と船長は言った。"),
        ("票价是3.5元，支持GPS。船员们更换了码头的木板。", 2, "票价是3.5元，支持GPS。"),
        ("明天开船吗?船员们更换了码头的木板。", 3, "明天开船吗?"),
        ("The word 渡轮 means ferry. It runs again in April.", 4, "The word 渡轮 means ferry."),
        ("나룻배가 다시 다닌다. 사월부터 운항을 재개합니다.", 3, "나룻배가 다시 다닌다."),
    ],
)
def test_words_ends_at_the_nearest_sentence(text, limit, kept):
    assert truncate_words(text, limit) == kept


@pytest.mark.parametrize(
    ("text", "limit", "kept"),
    [
        (CHINESE, 10, "渡轮将于四月 ..."),
        ("GPS " + CHINESE, 14, "GPS 渡轮将于四月 ..."),
        ("新しいiPhoneで予約できます。", 10, "新しい ..."),
        ("新しいiPhoneで予約できます。", 13, "新しいiPhone ..."),
        ("渡轮 means a ferry in Chinese", 18, "渡轮 means a ..."),
        ("나룻배가 다시 다닌다 사월부터", 13, "나룻배가 다시 ..."),
        (FIRST, 11, FIRST),
    ],
)
def test_chars_cuts_between_characters_but_not_inside_a_spaced_word(text, limit, kept):
    assert truncate_chars(text, limit) == kept
