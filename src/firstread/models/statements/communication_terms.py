"""The English and Spanish wordings by which `communication` finds and classifies statements.

The patterns match text without accents, and ignore case except inside `(?-i:...)`.
"""

import re

from firstread.text.patterns import compile_spaced, compile_words

# Verbs. Infinitives and futures are not listed, because they state a plan or an attempt.

_SPANISH_ENDING = r"(?:a|an|o|aron|amos|ad[oa]s?|andose|andole)"
_SPANISH_SUCCESS = r"(?:logr\w+|consig\w+|consegui\w+|pudo|pudimos|procede a|procedio a)"
_SUCCESS = r"(?:(?<!un)able to|managed to|did|succeeded in)(?: \w+ly)?"

_DELIVERY = (
    r"discussed|discussing (?=with)|communicated|conveyed|relayed|notified|informed(?! consent)"
    r"|told|explained|alerted|apprised|briefed|disclosed|counsell?ed|warned|[dr]/w|dw|aware"
    r"|knows?(?= about| of|,|\.| and|\Z)|heard|learn(?:ed|t) (?:of|about)"
    r"|ha(?:s|ve) the (?:results?|findings)|handed (?:over|off)|signed out(?= to)"
    r"|(?:went|gone) (?:over|through)|broke the news|let (?:\S+ ){1,5}know"
    r"|(?:brought|drawn) to (?:\S+ ){1,4}?attention|reassured"
    rf"|{_SUCCESS} (?:discuss|communicate|convey|relay|notify|inform|tell|alert)(?:ing)?"
    r"|(?!(?<!se )(?<!le )(?<!les )comunican?\b|(?<!se )aviso(?! al? ))"
    r"(?:comunic|notific|avis|coment|explic"
    rf"|alert){_SPANISH_ENDING}"
    r"|(?:comunique|notifique|avise|comente|explique)(?<!se comunique)(?= (?:personalmente|los|el))"
    r"|(?:transmit|discut|advert)(?:e|en|io|ieron|imos|id[oa]s?)|enterad[oa]s?|al tanto"
    r"|(?:pone|ponen|puso|pusieron|puest[oa]s?) en conocimiento|d(?:a|io|ado) (?:aviso|parte)"
    rf"|{_SPANISH_SUCCESS} (?:comunicar|informar|avisar|notificar)"
)
_TRANSFER = (
    r"given|gave|provided|delivered|reported|shown|showed|reviewed|viewed|shared|presented|passed"
    r"|advised|updated|escalated|highlighted|described|mentioned|demonstrated|pointed out|handed"
    r"|read(?! ?-?back)|walked(?= (?:\S+ ){1,3}through)|raised|confirmed|stated|verbali[sz]ed"
    r"|announced|consulted|emphasi[sz]ed|stressed|made known|expressed|voiced|recounted"
    r"|summari[sz]ed|outlined|fed back|(?:seen|saw|looked at|watched|examined)"
    r"(?=[^.;]{0,50}(?:with (?:me|us|dr)|together|as they))"
    rf"|(?:inform|entreg|revis|mostr|traslad|report|adelant|facilit){_SPANISH_ENDING}"
    r"|muestran?|se (?:le )?(?:da|dan|dio|dieron)|dad[oa]s?"
)
_CONTACT = (
    r"(?<!so-)(?<!so )called(?! back| away| off)|diall?ed|(?:tele)?phoned|rang(?! back)|rung"
    r"|contacted|reached|spoken?|talked|conferred|got (?:hold|ahold|through|in touch)|caught"
    r"|connected(?= (?:me )?(?:with|to))|put through|contact (?:was )?(?:\w+ly )?"
    r"(?:made|established)|(?:made|established) (?:\w+ )?contact"
    rf"|{_SUCCESS} (?:reach|contact|speak|talk|get (?:hold|through))(?:ing)?"
    rf"|(?:contact|habl|llam|telefone|convers){_SPANISH_ENDING}|hable(?= con)"
    rf"|{_SPANISH_SUCCESS} (?:contactar|hablar|localizar)"
)
_SENDING = (
    r"faxed|e-?mailed|mailed|sent|paged|bleeped|beeped|messaged|texted|forwarded|transmitted"
    r"|flagged|issued|triggered|activated|generated|logged|submitted|entered|released"
    rf"|(?:envi|mand){_SPANISH_ENDING}|remit(?:e|en|io)"
)
_RECEIPT = (
    r"read[ -]?back|rbv|(?:read|repeated) (?:\S+ ){1,3}back|repeated back|acknowledg(?:ed|es|ing)"
    r"|(?:confirm|accept|verifi)\w+ (?:\w+ )?receipt|receipt (?:was |has been )?confirmed"
    r"|acknowledge?ment (?:was )?(?:received|obtained|recorded)"
    r"|(?:received|took|taken|accepted) (?:down )?(?:(?:the|this|these|a|my|our|critical"
    r"|verbal) ){1,3}(?:results?|findings?|report|call|message|details)"
    r"|(?:received|taken|accepted)(?= by)|acus[ao] (?:de )?recibo"
    r"|confirm[ao] (?:la |su )?(?:recepcion|lectura)|recib(?:e|io) (?:el|la)"
)
_REPLY = (
    r"replied|responded|(?:called|rang|phoned|wrote|texted|e-?mailed|messaged) (?:\w+ )?back"
    r"|returned (?:\w+ )(?:call|page|bleep)|returned(?= by)|confirmed(?= by (?:return|reply))"
    r"|answered|picked up|(?:verbali[sz]|express|voic)ed understanding|respond(?:e|io)|contest[ao]"
    r"|dev(?:uelve|olvio) la llamada"
)
_NOUN = (
    r"(?:discussion|conversation|consultation|handover|hand-?off)s?|notification|communication"
    r"|(?:verbal|oral|telephone|phone|telephonic) (?:\w+ )?(?:report|results?|read|call)|wet read"
    r"|prelim|(?:^|(?<=critical )|(?<=verbal ))(?:results?|report|findings)(?= to )"
    r"|call(?= (?:to|with|made|placed))|comunicacion|notificacion|aviso|llamada"
)
_ATTEMPT = r"tried|trying|attempt(?:ed|ing|s)?|unable|voice ?mail|pages?|bleeps?|calls|intent\w+"
VERB = compile_words(
    f"(?P<receipt>{_RECEIPT})|(?P<delivery>{_DELIVERY})|(?P<reply>{_REPLY})"
    f"|(?P<contact>{_CONTACT})|(?P<transfer>{_TRANSFER})|(?P<sending>{_SENDING})|(?P<noun>{_NOUN})"
    f"|(?P<attempt>{_ATTEMPT})"
)
"""The name of the group that matches is the verb's kind."""

# What precedes a verb

_ADVERB = (
    r"\w+ly|then|also|always|often|sometimes|therefore|already|now|since|later|still|yet|all|both"
    r"|again|first|just|made|kept"
)
AUXILIARIES = compile_spaced(
    r"(?:\b(?:will|shall|should|must|may|might|can|cannot|could|would|to|not|never|be|been|being|is"
    rf"|are|was|were|has|have|had|\w+n't|{_ADVERB}|no|se|les?|l[oa]s?|han?|he|hemos|sido|fue|fueron"
    r"|ser|seran?|(?<!her )(?<!his )(?<!'s )(?<!the )son|es|esta|estan|queda|ya|aun|debe\w*|podido"
    r"|pudo|puede)\s+)*\Z",
    re.I,
)
NEGATION = compile_words(r"not|never|no|cannot|\w+n't")
IRREALIS = compile_words("be|being|to|will|would|should|could|must|may|might|ser|seran?")
PASSIVE = compile_words("was|were|been|is|are|made|fue|fueron|sido|queda")
PRESENT_TENSE = compile_words("is|are|son")
NEGATIVE_SUBJECT = compile_spaced(
    r"\b(?:nadie|no[ -]?one(?: \w+){0,4}|nobody(?: \w+){0,4}|neither(?: \S+){1,8}"
    r"|none(?: of(?: \w+){1,3})?|(?:no|without|sin|ningun\w*)"
    r"(?: (?:a|direct|verbal|urgent|critical|further|additional|telephone|phone|such|other|separate"
    r"|successful|prior))*(?: (?:results?|findings?|calls?|messages?|alerts?|clinicians?|providers?"
    r"|physicians?|doctors?|member(?: \w+){1,4}))?)\s*\Z",
    re.I,
)
INSTRUCTION = compile_words(
    r"please|kindly|requir(?:es?|ing)|needs?|await\w*|pending|warrants?"
    r"|(?:recommend|suggest|advise|consider|request)(?:s|ing)?|attempt\w*|unable|failed"
    r"|unsuccessful|plan(?:s|ned|ning)?|intend\w*|meant|instruct\w+|asked|hope|going to"
    r"|to (?:call|phone|ring|fax|send|give|relay|pass|communicate|convey|notify|inform|discuss|tell"
    r"|review)|ruega|recomienda|sugiere|precisa|requiere|pendiente|intent\w+|debe\w*"
)
"""Makes a request or an attempt of the verbs and nouns after it, unless they are in the past."""
CONDITION = compile_words(
    r"if|unless|whether|ensure|make sure|(?:recommend|request|ask|suggest)\w* that|si|para que"
    r"|(?:important|essential|imperative|confirm|verify) that"
)
MODAL = compile_words(
    r"will|shall|should|must|may|can|could|would|to be|(?:is|are) (?:\w+ )?"
    r"(?:recommended|advised|suggested|available|required)|recommend\w*(?<!ation)(?<!ations)"
    r"|se (?:recomienda|sugiere)|\w+aran?"
)
PAST_TENSE = compile_words(r"was|were|had|\w+ed|told|spoke|gave|rang|took")
SPANISH_PRESENT = compile_spaced(r"\bse (?:les? )?\w+[ae]n?\Z", re.I)
GENERIC = compile_spaced(
    r"\b(?:critical|urgent|unexpected|significant|abnormal|emergent|actionable|discrepan\w+)\b"
    r"|\blos (?:hallazgos|resultados) (?:criticos|urgentes|inesperados)",
    re.I,
)
"""With a verb in the present tense and no name or time, describes a practice."""
TEMPORAL_CONDITION = compile_words("once|when|whenever|until|as soon as|cuando|una vez")
CLAUSE_BOUNDARY = compile_spaced(r"[;,()]| - |\b(?:but|however|so|who|pero|por lo que)\b", re.I)
RELATIVE_CLAUSE = compile_spaced(r", (?:who|quien|que|no (?:further|additional))\b", re.I)
COORDINATION = compile_spaced(r"[^,;]{0,40}\b(?:and|or|nor|y|e|ni) ", re.I)
RADIOLOGIST = compile_spaced(r"i|we|radiology|the (?:radiologist|undersigned)", re.I)
PARTICIPATION = compile_words(
    "(?-i:I)|me|we|(?-i:us)|my|together|saw|has seen|watched|witnessed|attended"
)
ANAPHOR = compile_words("this|these|which|it|esto")

# What follows a verb

LISTENER = compile_spaced(
    r" (?:(?:me|us)(?! to | with | through)|radiology|the reading room|to (?:request|ask|order))\b",
    re.I,
)
OBJECT_START = compile_spaced(r" (?:the|that|an?|her|his|their|\w+ing|no)\b", re.I)
CONTENT = compile_spaced(r" (?:of|that|about|on|de|del|sobre|this|these)\b", re.I)
FUTURE_RESULT = compile_spaced(
    r".{0,30}\b(?:results?|report|findings) (?:(?:will|would) be|takes?)\b", re.I
)
PRONOUN_OBJECT = compile_spaced(
    r"(?: \w+){0,3}? (?:him|her|them)\b(?! (?!the|this|these|at|by)\w)", re.I
)
COMMAND = compile_spaced(r"(?: the patient| h(?:er|im))? (?:not )?to (?!the |dr\b)", re.I)
SPEECH = compile_words(r"verbal(?:ly|mente)?|orally|(?:by|via|over the) (?:tele)?phone|telefon\w+")
QUOTATION = compile_words(
    r"(?:reports?|reported|state[sd]|says|said|notes?|noted) that|per|according to|refiere"
)
UNFULFILLED_NOUN = compile_spaced(
    r"(?: \w+){0,2}? (?:(?:is|was|are|has) )?(?:not|required|requested|pending|awaited|attempted)\b"
    r"|.{0,50}\b(?:in progress|under ?way|ongoing|to follow)",
    re.I,
)

# What a statement is about

RESULT = compile_words(
    r"findings?|results?(?! in (?!person))|reports?|impressions?|diagnos[ie]s|outcome"
    r"|interpretation|abnormalit\w+|critical|conclusions?|recommendations?"
    r"|(?:wet|preliminary) read\w*|prelim|appearances?|images|discrepancy|addendum|news"
    r"|(?:the|of) above|alert|bi-?rads|hallazgos?|resultados?|informe|diagnostico|imagenes|critico"
)
OTHER_TOPIC = compile_words(
    r"consent\w*|risks|risk of (?:bleeding|infection)|benefits|alternatives|complications"
    r"|instructions|after-?care|(?:the|this) (?:procedure|technique) (?:\w+ ){0,4}"
    r"(?:explained|discussed|described)|(?:explained|discussed|described) the "
    r"(?:procedure|technique|exam\w*)|protocol(?:l?ed|ling)|(?:the|study|imaging|scan) protocol"
    r"|history|allerg\w+|premedicat\w+|appointment|(?:re)?schedul\w+|creatinine|e?gfr|time-?out"
    r"|clarif\w+|order(?: was)?|indication|sedation|fasting|pregnancy status"
    r"|(?:before|prior to) (?:the |this )?(?:exam\w*|study|scan\w*|procedure|imaging|injection)"
    r"|(?:remain|keep|hold|lie|stay)\w* still|positioning|(?:agreed|wished|elected|happy) to "
    r"(?:proceed|go ahead)|delay|transport|chaperone|(?:ultrasound|examination|test) was explained"
    r"|explained the (?:aspiration|biopsy|injection|drainage)|beforehand|in advance"
    r"|radiation (?:dose|exposure|risk)|breath|post-?procedur\w+|additional (?:views|imaging)"
    r"|clinical (?:information|details|context|question)|extravasation site"
    r"|(?:further|more) (?:information|details)|consentimiento|riesgos|beneficios|procedimiento"
    r"|preparacion|alergia|cita|cuidados"
)
"""Counts only if the sentence has no `RESULT`."""
BOILERPLATE = compile_words(
    r"policy|routine(?:ly)?|automatic\w*|auto-\w+|copy|copies|cc|portal|responsib\w+|standard|usual"
    r"|normally|always|(?:all|any) (?:[\w-]+ ){0,3}(?:findings|results|reports)|law|letter"
    r"|protocolo|politica|habitual\w*|copia|todos los|siempre|responsabilidad"
)
HYPOTHETICAL = compile_words(
    r"if (?:any|present|applicable)|(?:where|when|as) (?:applicable|appropriate|required)"
    r"|any (?:\w+ ){0,3}(?:findings|results)|en caso de|si los hubiera"
)
EARLIER_RESULT = compile_words(
    r"previously(?= (?:been )?(?:discussed|communicated|reported|notified|called|conveyed))"
    r"|reportedly|(?:patient|s?he) (?:says|said|states|stated|reports|recalls)|(?:in|the) 20[0-2]\d"
    r"|(?:previous|prior|old) (?:findings|results?)|at that time|last (?:year|month|week)"
    r"|(?:informed|told|notified) then|refiere|(?:months|years) ago"
    r"|(?:time|findings|results?) (?:of|on|from) (?:the|that) "
    r"(?:prior|previous|earlier|outside|last)|en su (?:dia|momento)"
)
CROSS_REFERENCE = compile_spaced(
    r"\s*(?:\w+ly )?(?:above|below|elsewhere|separately|(?:further )?in (?:the|detail|a sep)|under"
    r"|by)\b",
    re.I,
)
"""Follows a verb, as in "discussed above" and "explained by"."""
FAILURE = compile_words(
    r"(?:no|without(?: an?y?)?|nil) (?:\w+ )?(?:answer|response|reply|success|luck|call ?back"
    r"|return call|acknowledge?ment|confirmation)|un(?:answered|successful(?:ly)?|available"
    r"|reachable|read|opened|acknowledged|deliver\w+|obtainable"
    r"|able to (?:\w+ )?(?:reach|speak|contact|get|leave|take|talk))"
    r"|(?:not|n't|never|yet to)(?: (?:yet|be|been|to|\w+ly|able|possible))* "
    r"(?:answer|respond|reply|replied|return|reach|avail|acknowledg|open|read|pick|call|locat|find"
    r"|arriv|get|got|go through|connect|in service|receiv|deliver|view|contact|speak|spoken|take"
    r"|in the|come|success|found|confirm)\w*|no[ -]?one|nobody|voice ?mail|answer(?:ing|phone)\w*"
    r"|busy|engaged|disconnected|on hold|closed|(?:transmission|delivery|fax|call|attempts?|it"
    r"|which) (?:\w+ )?failed|failed to|bounced|hung up|rang out|wrong number|cut off|dropped"
    r"|without (?:getting|reaching|speaking|being)|automated|switched off"
    r"|(?:is|was|were|went) (?:down|dead)|out of (?:order|office)|apagado|to no avail"
    r"|(?:left|leave) (?:\w+ ){0,2}messages?|messages? (?:was |were )?left|await\w*|pending"
    r"|outstanding|in (?:surgery|theatre)|scrubbed|off (?:duty|shift)|on leave|declined|refused"
    r"|to call (?:\w+ )?back|return (?:the|my|our) call|waiting"
    r"|sin (?:obtener )?(?:exito|respuesta|conseguir\w*|lograr\w*|poder)|nadie|buzon|contestador"
    r"|no (?:se |ha |han |fue |es )*(?:contest|respond|local|logr|consig|pud|pued|obt|hub|hay"
    r"|posible|disp)\w*|infructuos\w+|comunicando|pendiente|a la espera"
)
"""After a call or a message, shows that it did not reach anyone."""
QUEUED = compile_words(r"(?:flagged|marked|queued|submitted) for (?:\w+ )?(?:communic|notific)\w+")
CANCELLATION = compile_words(
    r"cancel\w+|not (?:be )?(?:performed|done|completed)|no show|did not attend|wrong patient"
    r"|anulad[oa]|no se (?:realiz|pudo realiz)\w+"
)
CALL_RECORD = compile_words(
    r"(?:tele)?phone|tele?con\w*|verbal\w*|call|telefon\w+|(?:critical|urgent) (?:result|value|find"
    r"|alert)\w*|(?:findings?|results?) \w+ (?:to|with)"
)
"""With a time of day, resembles the record of a call."""
VOICEMAIL = compile_words(r"voice ?mail|answer(?:ing|phone)\w*|buzon|contestador")
CAUSE = compile_words("as|because|since|after|while|following|ya que|tras|porque")
RETRACTION = compile_words(
    r"in error|erroneous\w*|(?:is|was) (?:incorrect|inaccurate|wrong)|did not (?:take place|occur)"
    r"|por error"
)
_BLANK = r"\[[\s_.*]*\]|_{4,}|\*{3}|\.{4,}|\[yes ?/ ?no\]"
_FIELD_NAME = r"(?:name|provider|physician|clinician|doctor|recipient|person|time|date|nombre|hora)"
EMPTY_VALUE = compile_spaced(
    r"(?:[\w /'-]{0,30}[:?=-]\s*(?:(?:no|n|none|n/?a|nil|pending|not \w+(?: \w+)?|tbd|pendiente)\s*"
    r"(?:[.;]|\Z)|\Z|\w[\w /]*:\s*(?:\Z|\w[\w /]*:))|\s*(?:to|with|an?|al|con)?\s*\W?\Z"
    r"(?<=[a-z] to\.)|\s+(?:to\s|with)\s+(?:at|on)\s)",
    re.I,
)
"""Follows the label of a field that is empty or says no."""
BLANK = compile_spaced(_BLANK, re.I)
PLACEHOLDER = compile_spaced(rf"[\[<{{][\w /]{{0,20}}\b{_FIELD_NAME}\b[\w /]{{0,20}}[\]>}}]", re.I)
"""An unfilled template, or a de-identified name."""
UNCHECKED_BOX = compile_spaced(r"(?:\[ ?\]|\( \)|☐)[^\[(☒☑]*\Z", re.I)

# People

_PEER = (
    r"(?<!interventional )(?:neuro)?radiolog(?:ists?|[oa]s?)|technologist|tech|sonographer"
    r"|radiographer|colleague|(?:second|2nd) (?:reader|opinion|read)|supervis\w+|tecnic[oa]"
    r"|(?<!interventional )(?:neuro)?radiology (?:attending|resident|fellow|registrar|consultant)"
)
_PATIENT = (
    r"patient|pt|family|mother|father|mom|mum|parents?|wife|husband|spouse|partner|daughter|son"
    r"|guardian|caregiver|carer|couple|relatives?|next of kin|paciente|familia(?:res)?|madre"
    r"|padres?|espos[oa]|hij[oa]"
)
_CLERK = (
    r"office|secretary|receptionist|reception|clerk|switchboard|operator|desk|secretaria|centralita"
)
_ROLE = (
    r"(?:physician|doctor|clinician|provider|referrer|requester|\w*surgeon|registrar|consultant"
    r"|nurse|resident|intern|fellow|attending|practitioner|assistant|coordinator|navigator|officer"
    r"|team|\w+(?:olog|iatr|thet|tal|siv|tern|ial|rap|mac|scop)ist|\w+trician|dentist|manager"
    r"|leader|sister)s?|midwife|staff|service|department|ward|clinic|practice|surgery|neurosurgery"
    r"|theatre|personnel|unit|emergency(?: room)?|(?:neur|ur|cardi|onc|pulmon|gastroenter|gyna?ec"
    r"|ha?emat|nephr)ology|orthopa?edics|ortho|obstetrics|pa?ediatrics|ob/?gyn|ana?esthesia"
    r"|operating room|medics|gp|pcp|sho|spr|f[y]?[12]|rn|np|pa-c|aprn|crnp|anp|cns|md|m\.d|ed|er"
    r"|a&e|[mnsp]?icu|itu|ccu|pacu|(?-i:PA|ENT|OB|IR|OR \d\d?)|medic[oa]s?|doctora|enfermer[oa]"
    r"|enfermeria|\w*cirujan[oa]|equipo|servicio|\w*cirugia|urgencias|uci|planta|residente"
    r"|adjunt[oa]|facultativ[oa]|pediatra|matrona|(?:neur|ur|cardi|onc|neum|ginec|hemat|nefr"
    r"|traumat)olog(?:[oa]|ia)|\w+(?:sivi|terni|iali)sta|peticionari[oa]|solicitante|tratante"
    r"|obstetra"
)
_FUNCTION_WORD = (
    r"(?:an?|the|at|on|in|by|to|of|for|from|with|via|and|or|but|who|was|were|is|are|has|have|had"
    r"|not|been|that|this|these|about|regarding|re|over|per|as|so|then|when|after|before|will|could"
    r"|did|i|we|he|she|it|today|al|el|la|los|las|del?|con|por|en|y|que|se|fue|\w{3,}ly|aware|told"
    r"|\w{4,}ed|findings?|results?|report|spoke|gave|rang|date|time|rbv|[dr]/w|dw|w)\b(?!-)"
)
_NAME_WORD = r"(?-i:[A-Z])(?:\.(?= ?(?-i:[A-Z]\w)\w*+(?!:))|[\w'-]*)"
_NAME = rf"{_NAME_WORD}(?: (?!{_FUNCTION_WORD}){_NAME_WORD}){{0,2}}"
_TITLE = (
    r"(?:drs?|dra|prof|mrs?(?=\.)|ms(?=\.)|sra?(?=\.)|(?-i:Mrs?|Ms|Miss|Nurse|Doctor|Professor))"
)
_MODIFIER = rf"(?:(?!{_FUNCTION_WORD})[a-z][\w'&/-]*|on call)"
_HEAD = rf"(?:{_ROLE}|{_CLERK}|{_PEER}|{_PATIENT})\b(?!'s)"
_SURNAME = r"(?-i:[A-Z][a-z']*+(?:-?[A-Z][a-z]+)?(?<=[a-z]))"
_CREDENTIAL = r"(?-i:M\.?D|D\.?O|R\.?N|NP|PA-C|PA|APRN)\b(?:(?<=\.\w)\.)?"
RECIPIENT_HEAD = compile_spaced(
    rf"\b(?:{_TITLE}\b\.? ?(?:(?!{_FUNCTION_WORD}[ ,]){_NAME}|(?-i:A)\b|_+|\[[^\]]*\]"
    rf"|(?!{_FUNCTION_WORD})\w+)(?:'s {_HEAD})?"
    rf"|(?-i:[A-Z][a-z]+ )?(?-i:[A-Z]\.? )?{_SURNAME},? {_CREDENTIAL}"
    rf"|{_HEAD}(?: {_HEAD}){{0,3}}"
    r"(?: (?:on[ -]call|on duty|in charge|responsable|de (?!l[oa]s? )\w+"
    rf"|(?!{_FUNCTION_WORD}|{_TITLE}\b)(?-i:[A-Z][a-z]+)))*)",
    re.I,
)
RECIPIENT_MODIFIERS = compile_spaced(rf"\b(?:the )?(?:{_MODIFIER} ){{0,3}}\Z", re.I)
UNTITLED_NAME = compile_spaced(
    rf"\b(?:to|with|con|a):? ((?!{_FUNCTION_WORD})(?-i:[A-Z][a-z]+|XXXX|[A-Z]\.)(?: {_NAME})?|___)",
    re.I,
)
RECIPIENT_CUE = compile_spaced(
    rf"\b(?:to|with|w/|con|al):? (?!read|{_FUNCTION_WORD})[a-z]+|\b[a-z]+(?<!result)(?<!results)"
    r"(?<!findings)(?<!were)(?<!was)(?: was)? (?:notified|informed|told|aware)\b",
    re.I,
)
"""May be a recipient without a title, as in "called to smith" or "Smith notified"."""
ROLE_FIELD = compile_spaced(
    r"(?:^|\n|\. )(?:(?:referring|ordering|requesting|attending|primary care|reading) ?"
    r"(?:physician|provider|doctor|clinician|md)?|referrer|physician|provider|radiologist|resident"
    r"|m[eé]dico(?: solicitante| peticionario| tratante)?|solicitante|radi[oó]log[oa]) ?:[^\n]*\Z",
    re.I,
)
PEER, PATIENT, CLERK = map(compile_words, (_PEER, f"(?:{_PATIENT})(?!'s| \\w)", _CLERK))
ROLE = compile_words(_ROLE)
NAMED_PERSON = compile_spaced(rf"\b{_TITLE}\b\.? ?[a-z]|(?-i: [A-Z][a-z]+)", re.I)
APPOSITION = compile_spaced(
    r"(?:, | \(| of | from )(?!who)[\w -]{1,40}?(?=[,.)]| at | by | on |\Z)", re.I
)
PLACE = compile_spaced(
    r"\b(?:office|practice|surgery|ward|department|clinic|switchboard|planta|ed|er|theatre|unit)\Z",
    re.I,
)
AMBIGUOUS = compile_spaced(
    r"\b(?:surgery|cirugia|emergency|planta|practice|unit|md|er|cns|ana?esthesia|operating room"
    r"|(?-i:PA|IR))\Z|\bOB\b",
    re.I,
)
"""A name of a service that in most sentences has another meaning."""
AGREEMENT = compile_words(r"agree[sd]?|concur\w*|consensus")
PREPOSITION = compile_spaced(
    r"(?:\b(?:to|with|w/|of(?<=attention of)|of(?<=hold of)|a|al|con)|:|\w+mente)\s*"
    r"(?:(?:el|la|los|an?) )?\[?\Z",
    re.I,
)
OBJECT_MODIFIERS = compile_spaced(r" (?:to|with)(?: [\w-]+){1,3} ", re.I)
OBJECT_PREPOSITION = compile_spaced(r"\b(?:to|with|con) \Z", re.I)
AGENT = compile_spaced(r"\b(?:by|from|por(?: el| la)?):?\s*\Z", re.I)
CHANNEL = compile_words(
    r"(?:tele)?phone|telephonic\w*|verbal(?:ly)?|orally|in person|face[ -]to[ -]face|directly"
    r"|personally|bedside|real[ -]time|secure \w+|telefon\w+|verbalmente|personalmente|en persona"
)
AUTHORSHIP = compile_words(
    r"sign(?:ed|ature)|dictated|transcribed|interpreted|performed|approved|verified|authori[sz]ed"
    r"|finali[sz]ed|ordered|requested|referred|supervis\w+|(?:reported|read|reviewed) by"
    r"|present (?:for|during|throughout)|attest\w+|firmad[oa]|validad[oa]|realizad[oa]"
    r"|solicitad[oa]|informad[oa] por"
)

# Times

_MONTH = (
    r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|ene|abr|ago|dic)"
    r"(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember|ro|rero|zo|o|io|sto|tiembre|ubre"
    r"|iembre)?\b\.?"
)
_PERIOD = r"(?:[ap]\.m\.|[ap]\.?m\b|h(?:ou|o)?r?a?s?\b)"
_CLOCK = (
    rf"(?:\d\d?:\d\d(?::\d\d)?(?: ?{_PERIOD})?(?! (?:position|o'clock))"
    r"|\d\d?(?:[.h]?\d\d)? ?[ap]\.?m\b(?:(?<=\.m)\.)?|\d\d?[.h]?\d\d ?h(?:ou|o)?r?a?s?\b|\d\d?h\d\d"
    r"|noon|midnight|(?:(?<=at )|(?<=@)|(?<=@ )|(?<=las )|(?<=approximately )"
    r"|(?<=time: ))[0-2]?\d\.?[0-5]\d\b(?! ?[cm]m)|0\d[0-5]\d\b|(?!19|20)[12]\d[0-5]\d(?=\.?\Z))"
    r"(?: (?-i:[ECMP][SD]?T|GMT|BST|UTC)\b)?"
)
_DATE = (
    r"(?:\d{4}-\d\d-\d\d|\d\d?[/.-]\d\d?[/.-]\d\d(?:\d\d)?|(?<=on )\d\d?/\d\d?\b"
    rf"|\d\d?(?:st|nd|rd|th)?[ -](?:de |of )?{_MONTH}(?:[ ,-]+(?:de )?\d{{4}})?"
    rf"|{_MONTH} \d\d?(?:st|nd|rd|th)?\b(?:,? \d{{4}})?|today|yesterday|hoy|tonight"
    r"|this (?:morning|afternoon|evening))"
)
# The end of a telephone number, as in 555-0100, is not a time.
_TOKEN_START = r"(?<![\w/.:])(?<!\b\d{3}-)"
_TIME_JOINER = r",? (?:(?:on|at|@|del?(?: dia)?|a las|el|approximately|about) )*"
TIME = compile_spaced(
    rf"{_TOKEN_START}(?:{_CLOCK}(?:{_TIME_JOINER}{_DATE})?|{_DATE}(?:{_TIME_JOINER}{_CLOCK})?)",
    re.I,
)
CLOCK = compile_spaced(rf"{_TOKEN_START}{_CLOCK}", re.I)
TIME_CUE = compile_spaced(
    rf"{_TOKEN_START}{_CLOCK}|\b(?:at|a las) (?:one|two|three|four|five|six|seven|eight|nine|ten"
    r"|eleven|twelve|half|quarter|\d\d?)\b",
    re.I,
)
"""May be a time that `TIME` does not match, or that is outside the statement's sentence."""
TIME_FIELD = compile_spaced(r"\b(?:date|time|when|fecha|hora)[\w /&]{0,20}:\s*", re.I)
RELATIVE_TIME = compile_words(
    r"at (?:the )?(?:time|conclusion|completion|end) of (?:the |this )?\w+"
    r"|immediately(?: after\w*)?|in real[ -]time|(?:up)?on completion|afterwards|en el momento"
    r"|de inmediato|inmediatamente"
)
DISCOVERY = compile_spaced(
    r"\b(?:discover|identif|recogni[sz]|detect|observ|noted|dated|compar|perform|acquir)\w*"
    r"(?: \w+){0,3}\s*\Z",
    re.I,
)
"""Precedes a time that is not the time of a communication."""
INCOMPLETE_SENTENCE = compile_spaced(
    r"\b(?:dra|drs|mrs?|ms|prof|sra?|[ap]\.m|m\.d|r\.n|(?<!/)(?-i:[A-Z]))\.\Z", re.I
)
