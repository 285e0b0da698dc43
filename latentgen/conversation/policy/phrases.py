"""The bot's built-in phrases. An intents file can replace any of them."""

from latentgen.conversation.policy.languages import Language

PHRASES: dict[str, dict[Language, str]] = {
    "greeting": {
        "en": "Hello! How can I help?",
        "zh": "您好！请问有什么可以帮您？",
        "tr": "Merhaba! Nasıl yardımcı olabilirim?",
    },
    "invitation": {
        "en": "What can I do for you?",
        "zh": "请说，您需要什么帮助？",
        "tr": "Buyurun, sizin için ne yapabilirim?",
    },
    "welcome": {
        "en": "You're welcome. Is there anything else?",
        "zh": "不客气。还有别的需要吗？",
        "tr": "Rica ederim. Başka bir isteğiniz var mı?",
    },
    "anything_else": {
        "en": "All right. Is there anything else?",
        "zh": "好的。还有别的需要吗？",
        "tr": "Peki. Başka bir isteğiniz var mı?",
    },
    "goodbye": {
        "en": "Thank you for getting in touch. Goodbye!",
        "zh": "感谢您的咨询，再见！",
        "tr": "Bize ulaştığınız için teşekkürler. Hoşça kalın!",
    },
    "confirm": {"en": "Shall I go ahead?", "zh": "确认办理吗？", "tr": "Onaylıyor musunuz?"},
    "cancelled": {
        "en": "All right, I'll leave that. Is there anything else?",
        "zh": "好的，那就不办理了。还有别的需要吗？",
        "tr": "Peki, işlem yapmıyorum. Başka bir isteğiniz var mı?",
    },
    "expired": {
        "en": "I haven't heard back, so I've done nothing. Write again whenever you like.",
        "zh": "一直没有收到您的回复，本次没有办理。有需要请随时联系。",
        "tr": "Yanıt alamadığım için işlem yapmadım. Dilediğiniz zaman yeniden yazabilirsiniz.",
    },
    "not_understood": {
        "en": "Sorry, I didn't understand. Could you put it another way?",
        "zh": "抱歉，我没有听懂。能换个说法吗？",
        "tr": "Üzgünüm, anlayamadım. Başka türlü anlatabilir misiniz?",
    },
    "misunderstood": {
        "en": "Sorry, I misunderstood. Could you tell me again what you need?",
        "zh": "抱歉，是我理解错了。能再说一下您的需求吗？",
        "tr": "Özür dilerim, yanlış anlamışım. Ne istediğinizi tekrar anlatır mısınız?",
    },
    "missed": {"en": "Sorry, I didn't catch that.", "zh": "抱歉，我没听明白。", "tr": "Üzgünüm, anlayamadım."},
    "one_at_a_time": {
        "en": "That could be more than one thing, so let's take one at a time.",
        "zh": "您提到的不止一项，我们一项一项来。",
        "tr": "Birden fazla şey belirttiniz; sırayla ilerleyelim.",
    },
    "unclear_change": {
        "en": "I want to get that change right, so let me ask again.",
        "zh": "为免改错，我再和您核对一下。",
        "tr": "Değişikliği doğru almak için yeniden sorayım.",
    },
    "only_now": {
        "en": "I can only do this now, not at another time.",
        "zh": "我只能现在办理，不能预约其他时间。",
        "tr": "Bu işlemi yalnızca şimdi yapabilirim, başka bir zamana planlayamam.",
    },
    "hand_over": {
        "en": "I'm passing you to a person, who can see our conversation.",
        "zh": "正在为您转接人工客服，客服可以看到我们的对话记录。",
        "tr": "Sizi bir temsilcimize aktarıyorum; konuşmamızı görebilecek.",
    },
    "resumed": {
        "en": "You're back with the assistant. Is there anything else?",
        "zh": "现在由智能助手继续为您服务。还有别的需要吗？",
        "tr": "Yeniden asistanla görüşüyorsunuz. Başka bir isteğiniz var mı?",
    },
}
