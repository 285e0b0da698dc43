"""Words that name a person, and words that never do. The lists are model-written, and folded."""

from latentgen.text.english import tagger_lexicon

# The lexicon knows these as ordinary words, or not at all.
GIVEN_NAMES = frozenset(
    "bill mark will pat sue rob grace rose jack frank peter harry john maria max lily daisy ruby amber joy hope faith "
    "dawn holly ivy iris nick ray drew chuck josh matt jay victor carol robin sally penny molly jenny ken dean don "
    "mia noah liam olivia ava zoe chloe priya raj omar aisha fatima wei".split()
)
TURKISH_NAMES = frozenset(
    "ahmet mehmet mustafa ali veli huseyin hasan ibrahim ismail osman yusuf murat omer ramazan halil suleyman abdullah "
    "mahmut salih recep fatih kadir emre hakan adem kemal yasar bekir musa metin serkan orhan burak furkan gokhan ugur "
    "enes yunus cem cemal kerem mert berk kaan arda efe emir eren onur baris tolga volkan selim sinan okan ozan umut "
    "deniz levent erkan erdem engin oguz alper tarik yigit caner cenk koray kenan ayse fatma emine hatice zeynep elif "
    "meryem serife zehra sultan hanife merve havva zeliha esra fadime ozlem hacer yasemin melek rabia hulya leyla "
    "dilek busra aysel kubra sevgi tugba ebru selin ece eda seda gizem irem derya pinar gul burcu asli ceren cansu "
    "ipek melis nur sibel sema sevim defne damla gamze buse duygu ezgi nazli ozge sena yagmur canan funda".split()
)
RELATIONS = (
    "mum|mom|mother|dad|father|parents|brother|sister|son|daughter|wife|husband|partner|friend|landlord|landlady|aunt"
    "|uncle|cousin|niece|nephew|grandma|grandpa|grandmother|grandfather|boss|roommate|flatmate|neighbou?r|girlfriend"
    "|boyfriend|colleague"
)
TURKISH_RELATIONS = (
    "(?:anne|baba|abla|abi|agabeyi|kardesi|esi|oglu|kizi|teyze|hala|amca|dayi|dede|nine|kuzeni|arkadasi|ev sahibi)m"
)
CHINESE_RELATIONS = (
    "(?:我的?)?(?:妈妈?|爸爸?|哥哥?|姐姐?|弟弟?|妹妹?|爷爷|奶奶|外[公婆]|老[公婆板妈爸]|儿子|女儿|[男女]?朋友|房东|同[事学]|室友"
    "|母亲|父亲|叔叔|阿姨)"
)
NOT_CHINESE_NAMES = frozenset(
    "谢谢 谢了 谢啦 马上 余额 金额 方便 方式 任何 高兴 白天 小心 小额 老是 老样子 许多 程序 何时".split()
)
NEVER_NAMES = frozenset(
    "i i'm i'd i'll me you him her it us them my your his our their the a an this that these those someone somebody "
    "anyone everyone nobody to for from on in at by of and or but not no nope nah yes yeah yep yup ok okay sure so if "
    "as is be then also too again now today please pls plz thanks thank thx ty cheers instead actually sorry asap "
    "right away quick quickly urgently immediately first only just via with because sir madam mate hmm hm um umm uh "
    "er erm oh ah oops lol nvm idk btw wait send pay transfer wire move make give money cash half double account "
    "bank card dollars euros pounds usd eur gbp tl lira "
    "evet hayir yok tamam peki olur olsun ama ve veya ya da de ile icin degil yerine lutfen aslinda pardon yani "
    "hemen simdi bugun once sonra acil acele yine sadece bence bana ona buna bize size onlara kime nereye "
    "merhaba selam para parayi havale eft gonder yolla hesap hesaba hesabima hesabina bankaya karta kiraya "
    "sen o bu su bir haydi acaba ayrica tekrar daha liraya kendime birine baskasina boyle soyle oyle".split()
)
TURKISH_WORDS = frozenset(["ben", "kira", "sana", "gene", "hadi"])  # that are names in English


def english_tag(word: str) -> str | None:
    """The word's usual Penn tag, in exactly this case. None if the lexicon lacks it."""
    return tagger_lexicon().get(word)
