"""Words that occur in almost every game, and are therefore unsuitable as keys."""

ENGLISH_WORDS = """
a about after again all also an and any are as ask at back be because been before but by can come could day
did do does down for from get give go good had has have he her here him his how i if in into is it its just
know like look make man me more my no not now of off on one only or other our out over people say see she so
some take tell than that the their them then there these they thing think this time to try up us use walk
want was way we well were what when where which who why will with would yes you your
"""
CHINESE_WORDS = """
的 了 是 在 我 你 他 她 它 们 这 那 有 和 不 也 就 都 要 会 去 来 说 看 想 到 上 下 一 人 好 吗 呢 吧 大 小
我们 你们 他们 这个 那个 这里 那里 什么 怎么 可以 没有 一个 一下 自己 知道 现在 然后 时候 东西 看看 但是
"""
COMMON_WORDS = (*ENGLISH_WORDS.split(), *CHINESE_WORDS.split())
