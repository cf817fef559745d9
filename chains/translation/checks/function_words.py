"""Tells apart languages of one script by their commonest words."""

import regex

_FUNCTION_WORDS = {
    code: frozenset(words.split())
    for code, words in {
        "en": "the a an and of to in is are was were be been being will would can could should "
        "must may you your we our us it its that this these those with for not on at by from as "
        "or but if have has had do does did he she they them his her their him i me my what who "
        "how why when where which there here all any no so than then after before about into "
        "out up over more very please don't can't it's i'm isn't",
        "fr": "le la les un une des du de et est sont été être à au aux en dans pour par sur avec "
        "ne pas que qui ce cet cette ces il elle ils on nous vous je tu me se son sa ses votre vos "
        "mon ou mais plus a ont as y si tout tous comme très peut doit c'est n'est d'un d'une but",
        "de": "der die das den dem des ein eine einen einem einer und ist sind war was wird werden "
        "wurde nicht zu zum zur in im an am auf mit von für aus bei nach sich sie es er ich wir "
        "du ihr ihre oder aber auch wie wenn dass hat haben kann muss will so bitte diese dieser",
        "es": "el la los las un una de del y e o es son está están ha han has he en a al por para "
        "con sin no que se me su sus tu mi lo le este esta como más pero muy si yo puede debe ser",
        "pt": "o a os as um uma de do da dos das e é são está foi em no na nos ao por para com sem "
        "não que se me seu sua este esta como mais mas muito ou eu você pode deve ser for tem",
        "it": "il lo la i gli le un una di del della dei e è sono a al alla in nel nella da per "
        "con su non che si se ma come più questo questa ha ho io tu mi o può deve essere stato",
        "nl": "de het een en is zijn was wordt worden werd niet te in op aan met van voor uit bij "
        "naar dat die dit deze je u ik we ze er of maar ook als heeft had kan moet uw over geen",
        "sv": "en ett den det de och är var har inte att i på av med för till från som om du jag "
        "vi din kan ska måste eller men denna detta här",
        "da": "en et den det de og er var har ikke at i på af med for til fra som om du jeg vi din "
        "kan skal må eller men denne dette her blev have over",
        "no": "en et den det de og er var har ikke å at i på av med for til fra som om du jeg vi "
        "din kan skal må eller men denne dette her ble over",
        "fi": "ja on ei ole oli ovat että se ne tämä tai mutta kun jos kuin myös voi olla sinä "
        "minä me he hän kanssa vain tulee",
        "pl": "i w z na do nie się jest są to że o a od po za dla przez jak ale lub czy ten ta te "
        "tego być może musi by my on ma",
        "cs": "a i v ve z na do se je jsou to že o od po za pro jak ale nebo tento tato toto být "
        "není musí by my on s k byl bylo",
        "sk": "a i v vo z na do sa je sú to že o od po za pre ako ale alebo tento táto toto byť "
        "nie musí by my on s so k bol bolo",
        "sl": "in v z s na do se je so to da o od po za pri kot ali pa ta ni ne mora biti bo bil",
        "hr": "i u s sa na do se je su to da o od po za kao ali ili ovaj ova ovo nije ne mora "
        "biti a on",
        "hu": "a az egy és nem van volt hogy is de vagy ez ezt meg el be ki már csak kell lehet",
        "ro": "și un o de la în pe cu din pentru nu este sunt a al ale că să se ce care sau dar "
        "mai acest această are fost trebuie",
        "et": "ja on ei ole oli et see või aga kui ka mis ning peab saab selle seda ma sa me ta",
        "lv": "un ir nav ar no uz par kas ka vai bet šis šī tas lai kā jūs es to pēc",
        "lt": "ir yra nėra su iš į ne kad ar bet šis ši tai kaip turi būti jūs aš buvo arba",
        "ca": "el la els les un una de del i és són a al en per amb no que es se o però més "
        "aquest aquesta ha has he ser pot",
        "tr": "ve bir bu şu için ile de da değil mi ne çok daha veya ama olarak en her var yok",
        "vi": "và là của có không được một các những này cho với trong để bạn tôi đã sẽ phải",
        "id": "dan yang di ke dari ini itu untuk dengan tidak ada adalah atau pada anda saya akan",
        "ms": "dan yang di ke dari ini itu untuk dengan tidak ada adalah atau pada anda saya akan",
        "tl": "ang ng mga sa na at ay hindi ito para ako ka mo ko may kung",
        "sw": "na ya wa kwa ni za la katika hii kuwa au si cha lakini hiyo",
        "la": "et in est non ad ut cum sed quod qui quae ex de a si sunt esse at",
        "ru": "и в во на не что с со по к из за для от это этот эта как но или вы мы я он она "
        "был была было быть есть если у о же при только очень",
        "uk": "і й та в у на не що з із по до за для від це цей ця як але або ви ми я він вона "
        "був була було бути є якщо при тільки дуже",
        "bg": "и в във на не че с със по към от за това този тази как но или вие ние аз той тя "
        "е са се да ще ако при само много",
        "sr": "и у на не да с са по од за ово овај ова како али или ви ми ја он она је су се "
        "i u s sa na do se je su to da o od po za kao ali ili ovaj ova ovo nije ne mora biti a on",
    }.items()
}
# Not a part of a path or an identifier.
_LISTED_WORD = regex.compile(r"(?<![\w./\\@#$=<'-])\p{L}++(?:'\p{L}++)?(?![\w/\\(=@-]|\.\w)")


def function_words(text: str) -> dict[str, set[str]]:
    """For each language, those of its commonest words that the text has."""
    written = _LISTED_WORD.findall(text.replace("’", "'"))
    # Past the start, a capital marks a name, as in Las Vegas.
    keeps_case = not text.isupper()
    words = {word if keeps_case and at else word.lower() for at, word in enumerate(written)}
    return {code: words & listed for code, listed in _FUNCTION_WORDS.items()}
