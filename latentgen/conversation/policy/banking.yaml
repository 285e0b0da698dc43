# A made-up bank, in English, Chinese and Turkish. All of it is model-written, and no money moves.
# For a bot in one language, write plain text in place of the en, zh and tr lines.
intents:
  help:
    examples: [
      "what can you do?", "what can you help me with", "help", "I need help", "what are you for", "show me the menu",
      "who are you", "are you a bot?", "what can I ask you", "how does this work", "what services do you offer",
      "what do you do", "what's your name",
      "I have a question", "I have a problem",
      "你能做什么", "你可以帮我什么", "帮助", "我需要帮助", "有哪些功能", "你是谁", "你是机器人吗", "我可以问什么",
      "能办哪些业务", "你会干什么", "我有个问题", "想咨询一下",
      "neler yapabilirsin", "hangi konularda yardımcı oluyorsun", "yardım", "yardıma ihtiyacım var", "menü",
      "sen kimsin", "robot musun", "sana ne sorabilirim", "hangi işlemleri yapabiliyorsunuz", "yardım eder misin",
      "bir sorum var", "bir sorunum var"]
    answer:
      en: I'm the bank's assistant. I can give your balance or latest payments, send money, block a card, and answer questions on PINs, fees, loans and opening hours.
      zh: 我是银行的智能助手，可以查余额和明细、转账、挂失，也能解答密码、费用、贷款和营业时间的问题。
      tr: Bankanın asistanıyım. Bakiyenizi ve son işlemlerinizi gösterebilir, para gönderebilir, kart kapatabilir; şifre, ücret, kredi ve çalışma saatleri hakkında bilgi verebilirim.

  balance:
    examples: [
      "what's my balance?", "how much money do I have", "check my account balance", "show me my balance", "balance",
      "how much is left in my account", "I want to know my available funds", "do I have enough money",
      "how much is in my savings", "tell me what I've got in my current account", "am I overdrawn",
      "我的余额是多少", "查一下余额", "卡里还有多少钱", "余额查询", "账户里还剩多少", "我想看看存款有多少", "我的钱够不够",
      "可用余额", "我还有多少钱", "帮我查下账户余额",
      "bakiyem ne kadar", "bakiyemi göster", "hesabımda kaç lira var", "bakiye sorgulama", "kaç param kaldı",
      "bakiyemi öğrenmek istiyorum", "yeterli param var mı", "kullanılabilir bakiye nedir", "ne kadar param var",
      "hesabimdaki parayi gormek istiyorum"]
    answer:
      en: Your balance is $1,250.40.
      zh: 您的账户余额为 8,620.50 元。
      tr: Bakiyeniz 12.480,75 TL.

  transactions:
    examples: [
      "show my recent transactions", "what did I spend this week", "list my last payments", "I want my statement",
      "account history", "has my salary arrived?", "what was my latest purchase", "can I see my account activity",
      "my wages haven't come in yet", "what have I paid for lately", "transaction history please",
      "查一下最近的交易记录", "我这周花了哪些钱", "看看账户明细", "我要查账单", "工资到账了吗", "最近一笔消费是什么",
      "查流水", "收支明细", "工资还没到", "消费记录给我看看",
      "son işlemlerimi göster", "bu hafta ne harcadım", "hesap hareketleri", "ekstremi görmek istiyorum",
      "maaşım yattı mı", "son harcamam neydi", "hesap hareketlerimi listele", "işlem geçmişi", "maaşım henüz yatmadı",
      "son ödemelerim neler"]
    answer:
      en: Your latest payments are groceries, $62.10; electricity, $88.00; and your salary, +$2,400.00.
      zh: 最近三笔：超市 216.80 元；电费 135.00 元；工资入账 9,500.00 元。
      tr: Son işlemleriniz market 640 TL, elektrik 890 TL ve maaş +42.000 TL.

  transfer:
    examples: [
      "I want to send money", "make a transfer", "send 50 dollars to Anna", "transfer $200 to my brother",
      "can you wire some money to my landlord", "I'd like to pay a friend", "move 75 to Tom", "money transfer",
      "how do I transfer money to someone", "please send 1,000 to Maria Lopez", "I need to make a payment",
      "I owe my sister some money", "send 30 to bob",
      "我要转账", "给小王转200元", "帮我汇一笔钱", "转五百块给我妈妈", "我想给朋友打钱", "怎么转账", "向李娜转账1000",
      "汇款", "我要付钱给房东", "帮我转点钱", "给张伟汇三千",
      "para göndermek istiyorum", "havale yap", "Ali'ye 200 lira gönder", "anneme 500 TL yolla", "EFT yapacağım",
      "para transferi", "arkadaşıma para yollamam lazım", "nasıl havale yaparım", "kardeşime 1000 lira aktar",
      "ödeme yapmak istiyorum", "para gonder"]
    details:
      amount:
        ask:
          en: How much would you like to send?
          zh: 请问转多少钱？
          tr: Ne kadar göndermek istersiniz?
        type: amount
      payee:
        ask:
          en: Who should I send it to?
          zh: 请问转给谁？
          tr: Kime göndereyim?
        type: person
        any_answer: true
    verbs: [send, transfer, pay, 转, 转账, 汇, 汇款, gönder, yolla, aktar]
    confirm:
      en: Shall I send {amount} to {payee}?
      zh: 确认向{payee}转账{amount}吗？
      tr: "Alıcı: {payee}, tutar: {amount}. Onaylıyor musunuz?"
    answer:
      en: Done. I've sent {amount} to {payee}.
      zh: 已向{payee}转账{amount}。
      tr: "{amount} tutarındaki transferiniz yapıldı."

  block_card:
    examples: [
      "I lost my card", "my card was stolen", "block my card", "please freeze my credit card", "I can't find my card",
      "cancel my debit card", "my wallet has been stolen", "the ATM kept my card", "I want to report a missing card",
      "I left my card in a taxi", "lock the card", "how do I block a lost card", "I need a replacement card",
      "I think my card is gone, can you help", "help, I've lost my bank card",
      "我的卡丢了", "银行卡被偷了", "我要挂失", "帮我冻结信用卡", "卡找不到了", "钱包被偷了", "取款机把卡吞了",
      "怎么挂失银行卡", "把卡停掉", "我的卡不见了", "我要补办一张卡",
      "kartımı kaybettim", "kartım çalındı", "kartımı kapat", "kredi kartımı bloke edin", "kartımı bulamıyorum",
      "cüzdanım çalındı", "ATM kartımı yuttu", "kayıp kart bildirimi", "kartimi iptal etmek istiyorum",
      "kartım kayboldu", "yeni kart istiyorum"]
    details:
      digits:
        ask:
          en: I can block the card and send a new one. What are its last four digits?
          zh: 我可以为您挂失并补发新卡。请问卡号后四位是多少？
          tr: Kartı kapatıp yenisini gönderebilirim. Son dört hanesi nedir?
        pattern: '(?<!\d)\d{4}(?!\d)'
    verbs: [block, block the card, block my card, freeze, 挂失, 冻结, kapat, bloke et, bloke edin]
    confirm:
      en: Shall I block the card ending in {digits}?
      zh: 确认挂失尾号{digits}的卡吗？
      tr: Sonu {digits} olan kartı kapatayım mı?
    answer:
      en: The card ending in {digits} is blocked. A new one will reach you within five working days.
      zh: 尾号{digits}的卡已挂失，新卡将在五个工作日内寄到。
      tr: Sonu {digits} olan kartınız kapatıldı. Yenisi beş iş günü içinde elinize ulaşacak.

  pin:
    examples: [
      "I forgot my PIN", "how do I reset my password", "change my pin", "I can't log in", "I need a new PIN",
      "my account is locked", "I typed the wrong password three times", "the app won't let me sign in",
      "I don't remember my passcode", "reset my card pin please",
      "我忘记密码了", "怎么重置密码", "修改取款密码", "登录不上去", "密码输错被锁了", "我要改密码", "手机银行登不上",
      "想不起来密码", "密码忘了怎么办",
      "şifremi unuttum", "şifremi nasıl sıfırlarım", "kart şifremi değiştirmek istiyorum", "giriş yapamıyorum",
      "yeni şifre almak istiyorum", "sifrem bloke oldu", "uygulamaya giremiyorum", "parolamı hatırlamıyorum",
      "şifreyi üç kez yanlış girdim"]
    answer:
      en: Choose "Forgotten PIN or password" on the app's first screen, and we'll text you a code to set a new one.
      zh: 请在手机银行首页点“忘记密码”，凭短信验证码即可设置新密码。
      tr: Uygulamanın açılış ekranında "Şifremi unuttum"u seçin; SMS ile gelen kodla yeni şifre belirleyebilirsiniz.

  fees:
    examples: [
      "what are your fees?", "how much is the annual fee", "is there a charge for transfers", "is it free",
      "do you charge for using the card abroad", "what does a cash withdrawal cost", "why was I charged a fee",
      "there's a yearly fee on my card", "is there a fee for that", "how much commission do you take",
      "手续费是多少", "年费多少钱", "转账收费吗", "是免费的吗", "境外刷卡有手续费吗", "取现怎么收费", "为什么扣我年费",
      "收费标准", "这个要收费吗",
      "ücretleriniz nedir", "kart aidatı ne kadar", "havale ücreti var mı", "ücretsiz mi", "yurt dışında komisyon var mı",
      "para çekme masrafı kaç lira", "neden aidat kesildi", "EFT masrafı nedir", "bunun ücreti var mı"]
    answer:
      en: Transfers and cash withdrawals are free. A credit card costs $30 a year, and payments abroad cost 1.5%.
      zh: 转账和取现免费；信用卡年费 200 元；境外消费收 1.5% 手续费。
      tr: Havale, EFT ve para çekme ücretsizdir. Kredi kartı aidatı yıllık 600 TL, yurt dışı harcama komisyonu %1,5.

  interest:
    examples: [
      "why am I paying interest", "I was charged interest on my credit card", "what's the interest on my card",
      "there is interest on my bill every month", "how is card interest worked out", "how can I avoid interest",
      "what happens if I pay my card late", "when is my card payment due", "my card bill has interest added",
      "为什么要收利息", "信用卡被收了利息", "每个月账单上都有利息", "信用卡利息怎么算", "怎么才能免息", "还款晚了会怎样",
      "还款日是哪天", "逾期利息多少",
      "neden faiz ödüyorum", "kartıma faiz işlemiş", "ekstremde sürekli faiz çıkıyor", "kart faizi nasıl hesaplanıyor",
      "faiz ödememek için ne yapmalıyım", "borcumu geç ödersem ne olur", "son ödeme tarihim ne zaman", "gecikme faizi"]
    answer:
      en: We charge 1.9% a month on whatever part of a card bill is unpaid after the 20th. Pay in full by then and there is no interest.
      zh: 每月 20 日后未还清的部分按日息万分之五计息；在此之前全额还款则免息。
      tr: Ayın 20'sinden sonra ödenmemiş kart borcuna aylık %3,5 faiz işler. Tamamını o güne kadar öderseniz faiz ödemezsiniz.

  loan:
    examples: [
      "I want to apply for a loan", "can I borrow some money", "what are your loan rates", "I need a mortgage",
      "how much can I borrow", "do you offer car loans", "tell me about personal loans", "I'd like to take out a loan",
      "what's the interest rate on a loan",
      "我想申请贷款", "能借点钱吗", "贷款利率是多少", "我要办房贷", "最多能贷多少", "有车贷吗", "了解一下个人贷款",
      "怎么贷款", "我想借钱",
      "kredi çekmek istiyorum", "kredi başvurusu", "kredi faiz oranlarınız nedir", "konut kredisi lazım",
      "ne kadar kredi alabilirim", "taşıt kredisi var mı", "ihtiyaç kredisi hakkında bilgi", "krediye nasıl başvururum",
      "borç para almam gerekiyor"]
    answer:
      en: We lend from $1,000 to $25,000, at 7.9% a year or more. You can apply under Loans in the app.
      zh: 个人贷款额度为 1 万至 30 万元，年利率 3.8% 起，可在手机银行“贷款”页申请。
      tr: 10.000 ile 250.000 TL arasında, aylık %3,2'den başlayan faizle kredi veriyoruz. Uygulamada Krediler bölümünden başvurabilirsiniz.

  branches:
    examples: [
      "what are your opening hours?", "when do you open", "are you open on Saturday", "what time does the branch close",
      "where is the nearest branch", "is there an ATM near me", "are you open today", "branch address",
      "do you work at weekends", "where can I find a cash machine",
      "你们几点上班", "营业时间", "周六开门吗", "网点几点关门", "最近的网点在哪里", "附近有取款机吗", "今天营业吗",
      "银行地址在哪", "周末上班吗", "几点下班",
      "çalışma saatleriniz nedir", "kaçta açılıyorsunuz", "cumartesi açık mısınız", "şube kaçta kapanıyor",
      "en yakın şube nerede", "yakınlarda ATM var mı", "bugün açık mısınız", "şube adresi", "hafta sonu çalışıyor musunuz"]
    answer:
      en: Branches open from 9:00 to 17:00 on weekdays, and until 13:00 on Saturdays. The map in the app shows the nearest branch and ATM.
      zh: 网点工作日 9:00–17:00 营业，周六营业到 13:00。最近的网点和取款机可在手机银行的地图中查看。
      tr: Şubelerimiz hafta içi 09.00–17.00 arasında, cumartesi 13.00'e kadar açıktır. En yakın şube ve ATM'yi uygulamadaki haritada bulabilirsiniz.

  dispute:
    examples: [
      "there's a payment I don't recognise", "I was charged twice", "someone used my card", "I want to dispute a charge",
      "I didn't make this purchase", "I think I've been scammed", "report fraud", "money was taken without my permission",
      "the same payment went through two times", "I want a refund for a wrong charge",
      "有一笔消费不是我刷的", "被扣了两次钱", "我的卡被盗刷了", "我要申诉一笔交易", "我被骗了", "钱被莫名其妙扣走了",
      "重复扣款", "有笔不认识的支出", "扣错了我要退款",
      "tanımadığım bir harcama var", "iki kez çekim yapılmış", "kartımı başkası kullanmış", "harcamaya itiraz etmek istiyorum",
      "bu alışverişi ben yapmadım", "dolandırıldım", "iznim olmadan para çekilmiş", "aynı ödeme iki kere alınmış",
      "hatalı çekimin iadesini istiyorum"]
    answer:
      en: I'm sorry to hear that. Our disputes team will look into the payment.
      zh: 很抱歉，这笔交易需要由专人为您核查。
      tr: Bunu duyduğuma üzüldüm. İşlemi itiraz ekibimiz inceleyecek.
    hand_over: true

phrases:
  not_understood:
    en: Sorry, I didn't understand. I know about balances, transfers, lost cards, PINs, fees, loans and branches.
    zh: 抱歉，我没有听懂。我可以处理余额、转账、挂失、密码、费用、贷款和网点方面的问题。
    tr: Üzgünüm, anlayamadım. Bakiye, transfer, kayıp kart, şifre, ücret, kredi ve şube konularında yardımcı olabilirim.

# What no intent should answer. Add whatever your bot answers wrongly.
out_of_scope: [
  "what's the weather like", "tell me a joke", "who won the match", "I want to order a pizza", "how old are you",
  "what is the capital of Peru", "book me a flight", "can you play some music", "how do I cook rice", "I'm bored",
  "what time is it", "where is my parcel", "my cat is ill", "do you like football",
  "I want to change my address", "I'd like to open an account", "close my account", "raise my card limit",
  "what's the exchange rate", "should I buy bitcoin", "do you sell insurance", "how much is a train ticket",
  "I need a doctor", "my phone is broken", "is it going to rain", "I don't know",
  "what?", "why?", "为什么", "ne?", "neden?", "my card was declined",
  "今天天气怎么样", "讲个笑话", "昨晚谁赢了", "我想点外卖", "你多大了", "帮我订张机票", "放首歌", "红烧肉怎么做", "好无聊",
  "现在几点", "我的快递在哪", "你喜欢足球吗", "我要改地址", "我想开户", "注销账户", "提高额度",
  "汇率是多少", "买什么股票好", "火车票多少钱", "我手机坏了", "什么意思", "我不知道", "等一下", "刷卡失败了",
  "hava nasıl", "bir fıkra anlat", "maçı kim kazandı", "pizza söylemek istiyorum", "kaç yaşındasın", "uçak bileti al",
  "müzik aç", "pilav nasıl yapılır", "canım sıkılıyor", "saat kaç", "kargom nerede", "futbol sever misin",
  "adresimi değiştirmek istiyorum", "hesap açmak istiyorum", "hesabımı kapatın", "limitimi artırın",
  "dolar kuru nedir", "tren bileti ne kadar", "telefonum bozuldu", "ne demek", "bilmiyorum", "kartım reddedildi"]
