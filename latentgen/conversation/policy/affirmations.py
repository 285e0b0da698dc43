"""Word lists for recognising a plain yes, in English, Chinese and Turkish. The lists are model-written."""


def _phrases(*lines: str) -> list[str]:
    return [phrase.strip() for line in lines for phrase in line.split(",")]


def _joined(starts: str, ends: str) -> list[str]:
    return [f"{start} {end}" for start in _phrases(starts) for end in _phrases(ends)]


# Each of these says yes.
YES = _phrases(
    "yes, y, yeah, yea, yeh, yah, yep, yup, aye, uh huh, sure, sure thing, for sure, absolutely, definitely",
    "certainly, of course, indeed, exactly, precisely, affirmative, by all means, why not, correct, all correct",
    "confirm, confirmed, i confirm, i confirm it, confirm it, agreed, i agree, accept, i accept, approve, approved",
    "i approve, i'm sure, i am sure, go, go ahead, go ahead with it, go ahead with that, go on, go for it",
    "go right ahead, proceed, continue, carry on, do it, do that, do so, please do, let's do it, let's do that",
    "let's go, you can go ahead, good to go, that's right, that is right, that's correct, that is correct",
    "it's correct, that's the one, that's what i want, that's all correct, that's exactly right, i'd like that",
    "that works, works for me, that works for me, fine by me, sounds good, sounds right, sounds great, sounds fine",
    "looks good, looks right, looks correct, looks fine, spot on, that sounds good, that sounds right",
    "that looks good, that looks right, you bet, 👍, ✅, ✔, ☑",
    "is right, is correct, exactly that, exactly right, quite right, you got it, make it so, that's him, that's her",
    "是, 是的, 是啊, 是呀, 是滴, 对, 对的, 对啊, 对头, 没错, 正确, 确认, 我确认, 确定, 我确定, 确认无误, 无误",
    "确认办理, 同意, 我同意, 接受, 批准, 愿意, 当然, 可以, 可以的, 没问题, 没有问题, 没意见, 要, 要的, 我要, 需要",
    "必须的, 继续, 继续吧, 就是这样, 是这样, 是这样的, 就是这个, 就这么办, 就这么办吧, 就按这个来, 信息都对, 都对",
    "办吧, 办理, 办理吧, 提交, 提交吧, 执行, 执行吧",
    "evet, evt, tabii, tabi, tabii ki, tabi ki, tabiki, elbette, kesinlikle, aynen, aynen öyle, doğru, doğrudur",
    "hepsi doğru, onay, onayla, onaylıyorum, onayladım, kabul, kabul ediyorum, uygun, uygundur, bana uyar, olur",
    "eminim, devam, devam et, devam edin, devam edelim, devam edebilirsiniz, yap, yapın, yapalım, yapabilirsin",
    "yapabilirsiniz, istiyorum, isterim, istediğim bu, anlaştık, hay hay, iyi olur, hı hı",
)
YES += _joined(
    "that's, that is, this is, it's, it is, everything is, everything's, all is, that's all, that's exactly",
    "right, correct, perfect, great, what i want, what i meant, exactly right, exactly what i want",
)
YES += _joined("that would be, that'd be, that will be, that'll be", "great, perfect, good, fine, lovely")
YES += _joined("sounds, looks, seems", "good to me, right to me, fine to me, great, perfect, ok")
YES += _joined("fine, ok, okay, that's fine, that's ok", "by me, with me")
# These say yes to a question, and may also just acknowledge an answer.
OKAY = _phrases(
    "ok, okay, okey, oki, k, kk, alright, all right, right, fine, that's fine, that is fine, good, very good, great",
    "perfect, that's perfect, that's great, excellent, very well, no problem, 👌, 🆗",
    "okie, okie dokie, okey dokey, okay dokey",
    "好, 好的, 好啊, 好呀, 好吧, 好滴, 好哒, 好嘞, 行, 行吧, 行的, 嗯, 恩, 成, 妥, ok的",
    "tamam, tamamdır, tmm, peki, pekala, oldu, olsun, harika, süper, mükemmel, sorun yok",
)
# These may come with a yes, but alone they are not a yes.
COURTESY = _phrases(
    "please, pls, plz, thanks, thank you, thankyou, thank u, thx, ty, many thanks, thanks a lot, thanks so much",
    "cheers, thank you very much, thank you so much, thanks very much, much appreciated, appreciate it",
    "i appreciate it, kindly, sir, madam, ma'am, mate, oh, ah, well, and, then, now, right now, right away, just",
    "cool, nice, lovely, awesome, brilliant, got it, it is, i do, i am, i said, that's it, that's good, that's ok",
    "that's okay, all good, you can, you may, 🙏, 😊, 🙂, ☺, 😀, 😃, 😄, 😁, ❤, :), :-)",
    "请, 谢谢, 谢谢你, 谢谢您, 谢了, 谢啦, 多谢, 感谢, 非常感谢, 麻烦, 麻烦了, 麻烦你, 麻烦您, 麻烦你了, 麻烦您了",
    "辛苦了, 辛苦, 帮我, 那, 那就, 就, 就这样, 就这样吧, 现在, 马上, 直接, 啊, 呀, 哦, 啦, 哈, 亲",
    "lütfen, teşekkürler, teşekkür ederim, çok teşekkürler, çok teşekkür ederim, tşk, sağ ol, sağ olun, sağol",
    "sağolun, eyvallah, rica ederim, zahmet olmazsa, efendim, buyurun, hadi, haydi, hemen, şimdi, öyle, o zaman",
    "güzel, anladım",
)
FAREWELLS = _phrases(
    "bye, goodbye, have a nice day, have a good day, that's all, 再见, 拜拜, iyi günler, iyi çalışmalar, kolay gelsin"
)
# Made of the words above, with another meaning.
NOT_YES = _phrases("yeah right, please confirm, please correct, just go, oh well, oh great, 要是, 请确认, 是不是")
