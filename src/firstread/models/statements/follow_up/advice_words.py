"""The English and Spanish wording of advice, as patterns for the text of a passage.

A cue is a predicate that gives an examination its stance. Its patterns are tried in order at each
word, so a phrase precedes the phrases that it starts with.
"""

from enum import Enum, auto
from typing import NamedTuple

from firstread.text.patterns import compile_spaced, compile_words


class Stance(Enum):
    REQUEST = auto()
    DENIAL = auto()
    PAST = auto()
    """Advice that an earlier report gave."""
    DESCRIPTION = auto()
    """Any other verb, such as "shows" or "was performed"."""
    NEUTRAL = auto()
    """Words that resemble a cue and are none, such as "as recommended"."""


STATED_STANCES = (Stance.REQUEST, Stance.DENIAL)


class CueKind(NamedTuple):
    stance: Stance
    has_subject: bool
    """Whether the examination precedes it, as in "CT is advised", and not "we advise CT"."""
    pattern: str


_ADVERBS = (
    r"(?:(?:\w+ly|also|still|now|again|then|best|better|further|therefore|thus|more|most|both|all"
    r"|each) )*"
)
_MODAL = r"(?:should|must|(?:needs?|ought|is|are|has|have) to|will|shall|could|may|might|can|would)"
_BE = rf"(?:is|are|remains?|seems?|appears?|{_MODAL} {_ADVERBS}(?:be|prove))"
_ADVISED = r"(?:recomm?end+ed|advised|suggested|requested|proposed|encouraged|rec'?d)"
_NEEDED = (
    r"(?:needed|necessary|required|indicated|warranted|advisable|justified|appropriate|helpful"
    r"|useful|beneficial|worthwhile|prudent|reasonable|sensible|desirable|essential|mandatory"
    r"|planned|scheduled|arranged|booked|due(?! to)|called for|of (?:\w+ )?(?:value|benefit|use"
    r"|help))"
)
_DONE = (
    r"(?:performed|obtained|done|considered|arranged|scheduled|booked|ordered|repeated|pursued"
    r"|undertaken|organi[sz]ed|acquired|offered|attempted|completed|carried out|made|used|added"
    r"|continued|resumed|brought back|sorted out|resolved(?= with| by)|brought forward|extended"
    r"|shortened|lengthened|(?:re-?)?(?:evaluated|assessed|imaged|examined|checked|scanned)"
    r"|followed(?:[ -]up)?|characteri[sz]ed|confirmed|clarified|correlated|investigated|monitored"
    r"|watched|delineated|defined|interrogated|staged|worked up|kept under \w+|recalled"
    r"|differentiated|distinguished|surveill?ed|reviewed|verified|complemented|supplemented"
    r"|excluded(?= with| by))"
)
_HELP = (
    r"(?:help|aid|assist|clarify|confirm|characteri[sz]e|evaluate|assess|delineate|define|provide"
    r"|differentiate|distinguish|exclude|determine|settle|resolve|suffice|follow|add|offer|allow"
    r"|establish|take place|wait)"
)
_STOPPED = (
    r"(?:cancell?ed|discontinued|stopped|omitted|withdrawn|retracted|declined|refused|waived"
    r"|rescinded|superseded|avoided|forgone|ceased|ended|concluded|(?:entered |made )?in error)"
)
_REPORT = r"(?:report|study|exam\w*|radiologist|ct|mri|scan|radiograph|ultrasound|\d{4})"
_ADVISE_ES = r"(?:recomienda|aconseja|sugiere|propone|plantea|indica|solicita|precisa|requiere)n?"
_NEEDED_ES = (
    r"(?:necesari[oa]s?|precis[oa]s?|indicad[oa]s?|justificad[oa]s?|recomendables?|aconsejables?"
    r"|convenientes?|util(?:es)?|oportun[oa]s?|prudente|razonable|deseable|recomendad[oa]s?"
    r"|de (?:\w+ )?(?:utilidad|ayuda|interes|eleccion)|pertinente|preferible|obligad[oa])"
)
_BE_ES = (
    r"(?:es|son|estan?|(?:ser|estar)(?:ia|a)n?|resulta\w*|parece|queda|se (?:considera|estima)n?)"
)

INTERVAL_CUE = CueKind(
    Stance.REQUEST,
    True,
    r"(?:is|should (?:be|read))(?: \w+ed to)?(?= (?:in |at )?[\w-]+ (?:month|week|year))",
)
"""The verb of "the interval is 6 months". With another subject, it is a description."""
CUE_KINDS = (
    CueKind(
        Stance.NEUTRAL,
        False,
        rf"as (?:was )?(?:\w+ly )?(?:{_ADVISED}|needed|indicated|warranted|scheduled|planned)"
        rf"|(?:if|when|where|unless) (?:(?:it is|this is|felt|deemed|thought|\w+ly) )*{_NEEDED}"
        r"|(?:if|si|unless) (?:(?:it|there|this) is |esta |es )?(?:not? \w+|contraindica\w+)"
        r"|(?:has|have) not (?:yet )?been \w+|no (?:later|more|sooner|earlier|less) than"
        r"|(?:should|must|does|do) not (?:delay|deter|preclude|replace|exclude)"
        r"|please (?:see|refer|note|correlate clinically)|should be noted"
        rf"|si (?:\w+mente )?(?:{_BE_ES}|fuera|fuese) (?:\w+mente )?{_NEEDED_ES}|si procede",
    ),
    CueKind(
        Stance.DENIAL,
        True,
        rf"(?:(?:is|are|{_MODAL}) )?{_ADVERBS}(?:not|no longer) {_ADVERBS}"
        rf"(?:(?:be|felt|thought|considered|deemed|routinely|to) )*(?:{_ADVISED}|{_NEEDED}|possible"
        r"|feasible|pursued|in (?:\w+ )?(?:patient's|his|her|their) (?:best )?interests?)"
        rf"|(?:would|will|need|should) not (?:be {_DONE}|{_HELP}|change|alter)"
        rf"|(?:(?:{_BE}|was|were|ha(?:s|ve) been) {_ADVERBS})?(?:unnecessary|unwarranted"
        rf"|inappropriate|excessive|premature|contraindicated|{_STOPPED}(?! (?:the|a|further)\b))"
        rf"|{_BE} (?:now )?(?:complete|unlikely to)|(?:can|may|should) (?:now |safely )*"
        r"(?:stop|cease|end)|(?:would )?adds? (?:nothing|little)|(?:cannot|can not|could not) be "
        rf"(?:performed|done|obtained)|none will be \w+|(?<=: )none|(?:ya )?no {_BE_ES} "
        rf"(?:{_NEEDED_ES}|posible)|(?:ya )?no (?:se {_ADVISE_ES}|procede|hace falta|aportaria)"
        r"|(?:esta |queda )?(?:contraindicad|anulad|cancelad|innecesari)[oa]|se (?:cancela|anula"
        r"|suspende|desestima|retira)|puede (?:omitirse|suspenderse)|sin efecto",
    ),
    CueKind(
        Stance.DENIAL,
        False,
        r"(?:do|does|would|will|did)(?: not|n't) (?:\w+ly )?(?:recommend|advise|suggest|need"
        r"|require|warrant|merit|meet|schedule|repeat|arrange|pursue|obtain|get|order|perform"
        r"|favou?r|propose)|(?:no|without(?: the)?) (?:further )?(?:need|indication|role"
        r"|requirement|recommendation)s?|not (?:requiring|needing|warranting)|(?:needs?|requir\w+"
        r"|warrant\w*|recommend) no|no longer (?:needs?|requires?|warrants?)|cancel|discontinue"
        r"|stop|supersedes|replaces|obviat\w+|avoid|disregard|declin(?:es|ed)|refus(?:es|ed)"
        r"|(?:ignore|withdraw|retract|rescind)(?=(?: \w+){1,3} (?:recommend|suggest|advi))"
        r"|discharged? from|(?:recommend|advise) against|(?:ya )?no (?:precisa|requiere|necesita"
        r"|amerita|recomend|recomiend)\w*|sin (?:necesidad|indicacion)|no hay (?:motivo|indicacion"
        r"|necesidad)|finaliza\w*|rechaza|suspender|fin del?",
    ),
    CueKind(
        Stance.PAST,
        True,
        rf"(?:was|were|had been|has been (?=previously)) ?{_ADVERBS}(?:{_ADVISED}|planned|due)"
        r"|fue (?:recomendad|solicitad)[oa]|would (?:ordinarily|normally|usually) be \w+",
    ),
    CueKind(
        Stance.PAST,
        False,
        rf"(?:previously|originally|initially|had|who|which) (?:{_ADVISED}|planned|scheduled)"
        rf"|{_REPORT} (?:{_ADVISED}(?= (?:an?|that|follow\S*|repeat\w*) )|asked|stated|called for)"
        rf"|report {_ADVISED}|(?:prior|previous|earlier|original) (?:recommendation|advice)"
        r"|would (?:ordinarily|normally|usually|otherwise) (?:be )?\w+|guidelines? would \w+"
        r"|(?:satisf|fulfil|complet|response to)\w* the (?:\w+ )?recommendation for"
        r"|(?:was|were) to (?:have|undergo)|(?:recomendo|sugirio|se aconsejo|recomendaba|aconsejaba"
        r"|sugeria|habia \w+do|se solicito)",
    ),
    CueKind(
        Stance.REQUEST,
        False,
        r"(?:recommended|suggested|correct|preferred) (?:study|exam\w*|modality|test)"
        r"(?: is| should be)?",
    ),
    CueKind(
        Stance.REQUEST,
        True,
        rf"(?:(?:{_BE}|ha(?:s|ve) been) {_ADVERBS}(?:(?:felt|thought|considered|deemed|to be) )*)?"
        rf"(?:{_ADVISED}|(?<!as )(?:indicated|warranted|needed|required|advisable))"
        rf"|(?:{_BE}|ha(?:s|ve) been) {_ADVERBS}(?:(?:felt|thought|considered|deemed"
        rf"|to be) )*{_NEEDED}|{_MODAL} {_ADVERBS}be {_ADVERBS}{_DONE}|to be {_DONE}"
        rf"|{_MODAL} {_ADVERBS}{_HELP}|{_BE} {_ADVERBS}(?:optional|an option|in order|preferred"
        r"|preferable|sufficient|wise|(?:the|an?) (?:\w+ ){0,2}(?:next|option|choice|course|test"
        r"|alternative|idea)\w*|the \w+ of choice|worth \w+)|(?:would|may|could|might) be (?:more "
        r"|most )?(?:sensitive|specific|definitive|confirmatory|diagnostic|informative|better|best"
        r"|ideal)|(?<= )(?<!not )be (?:performed|obtained|repeated|arranged|scheduled|done)"
        r"|is what \w+ \w+|se (?:acorta|amplia|adelanta|modifica)|still (?:stands|applies)|remains "
        rf"(?:valid|outstanding)|due(?= in| at)|(?:{_BE_ES}|(?:puede|podria)n? (?:ser|resultar"
        rf"|estar)) (?:\w+mente |muy |lo )?{_NEEDED_ES}|(?:debe|deberia|debera|puede|podria)n? "
        r"(?:\w+rse|ser \w+d[oa]s?|ayudar|aportar|aclarar)|(?:permitir|ayudar|aclarar|aportar)ian?"
        r"|(?:recomendad|aconsejad|sugerid)[oa]s?|opcional",
    ),
    CueKind(
        Stance.REQUEST,
        False,
        r"recomm?end(?:s|ing)?|recs?|recommendations? (?:is|are|for)|advis(?:e|es)|suggest|propose"
        r"|consider(?:ing)?|consideration|please|kindly|obtain|arrange|schedule|book(?:ed|ing)?"
        r"|order|perform|organi[sz]e|request|proceed|continue|resume|(?<!venous )return"
        r"|(?:^|(?<=, ))get|(?:needs?|requires?|warrants?|merits?|deserves?|prompt|come back"
        r"|meets? criteria for|requiring|warranting)|benefit from|(?:should|must|will|to) "
        r"(?:have|undergo|get)|a (?:valorar|caracterizar|controlar|completar|confirmar)"
        r"|subsidiari[oa] de|shorten|extend(?= the)|lengthen|would (?:like|favou?r)|low threshold"
        r"|replaced (?:by|with)|next step|correlate|optional|(?:calls?|due|eligible|candidate"
        rf"|refer(?:red)?|recall(?:ed)?) for|advice is|plan (?:is|for)|se {_ADVISE_ES}"
        r"|(?:recomend|aconsej|suger|propon)[aei]mos|recomiendo|aconsejo|sugiero|(?:valor|consider"
        r"|realiz|solicit|program|complet|complement|correlacion|continu|ampli|efectu|cit|plante)ar"
        r"|repetir|mantener|conviene|convendria|precisan?|requieren?|ameritan?|procede|se debe\w*"
        r"|se beneficiaria|recomendable|aconsejable|se mantiene",
    ),
    INTERVAL_CUE,
    CueKind(
        Stance.DESCRIPTION,
        True,
        r"is|are|was|were|has|have|had|does|did|cannot|show(?:s|ed|ing|n)?|demonstrat\w+|reveal\w*"
        r"|confirm(?:s|ed)|suggests|performed|obtained|acquired|reviewed|dated|compared|remains?"
        r"|es|son|fue|era|esta|ha|han|muestran?|demuestran?|mostro|revela|descarta|confirma"
        r"|se (?:realiz|observ|identific|apreci|compar|practic|efectu)\w+|realizad[oa]s?",
    ),
)
# `compile_words` ignores case, which makes a pattern of this size three times slower.
CUE = compile_spaced(rf"\b(?:{'|'.join(f'({kind.pattern})' for kind in CUE_KINDS)})\b")
"""The number of the group that matches is one more than the index of its kind."""

HEDGE = compile_words(
    r"could|may|might|can|consider\w*|optional\w*|option|low threshold|puede\w*|podria\w*|valorar"
    r"|opcional\w*|plantear\w*|valorable|possibly|possible|perhaps|eventual\w*"
)
CONDITION = compile_words(
    r"(?<!see )(?<!determine )(?<!assess )(?<!evaluate )(?<!check )(?<!establish )(?<!clarify )"
    r"(?<!sooner )(?<!earlier )(?<!even )if(?! (?:possible|you [cw]ould|available|feasible|able"
    r"|no contra|not contra|there (?:is|are) no contra))|unless(?! contra|[^,;]{0,40}(?:sooner"
    r"|earlier))|in case|in the event|(?:as|when|where) (?:\w+ly |deemed )?(?:needed|indicated"
    r"|warranted|necessary|appropriate|required|desired)|prn|(?:^|(?<=, ))should(?! be)|should "
    r"(?:\w+ ){1,3}(?:persist|continue|worsen|recur|develop)|should there|discretion|depending "
    r"(?:up)?on|otherwise|(?:high|low|higher|increased|elevated)[ -]risk(?= patients?| individuals?"
    r"|[:,])|(?:for|with) (?:persistent|continued|ongoing) (?:\w+ )?(?:concern|symptoms|pain)"
    r"|(?<!ver )(?<!valorar )(?<!comprobar )(?<!antes )(?<!pero )si(?! es posible)|en caso de"
    r"|(?:segun|a) (?:\w+ )?(?:criterio(?!s)|evolucion|clinica|juicio)|de (?:persistir"
    r"|ser necesario)|(?:alto|bajo) riesgo|riesgo (?:alto|elevado)"
)
CLAUSE_BREAK = compile_spaced(
    r";|\b(?:but(?! only)|however|although|though|whereas|so|because|pero|aunque|sin embargo"
    r"|no obstante|por lo (?:que|tanto)|ya que|dado que|porque)\b|, (?:as|since)"
    r"(?= (?:the|it|this) )"
)
SUBORDINATOR = compile_words(r"if|whether|that|which|when|once|unless|until|as|since|si|que|cuando")
CONJUNCTION = compile_words(r"or|o|then|after|following|recomm\w+|suggest|advise|recomienda")
IMAGING = compile_spaced(r"interval f|imag|radiol|scan|\bstud|\bexam|views?\b|estudio")
ADVISING = compile_spaced(r"recom|advis|suggest|aconsej|sugi|calls? for|merit|warrant|need|requir")
ELAPSED = compile_words(
    r"no|(?:at|las) \d+|was|were|ha[sd]|have(?! a )|\w+creased|enlarged|doubl\w+|resolved|developed"
    r"|progress\w+|grow\w+|grew|stable|\w*changed?|seen|risk|probability|survival|last|past|age|edd"
    r"|delivery|ha|han|fue|crec\w+|aument\w+|estable|riesgo|ultim[oa]s?"
)
"""Signs that "in 6 months" is a time that has passed, or the period of a statistic."""
NEGATION = compile_words(r"no|neither|nor|sin|ni|ningun\w*")
PURPOSE = compile_words(
    r"(?:for|to) (?:further|better|definitive|more)|for (?:\w+ )?(?:characteri[sz]ation"
    r"|confirmation|staging|clarification|resolution|stability|clearing)|to (?:ensure|confirm"
    r"|document|exclude|characteri[sz]e|assess|check|verify|clarify|evaluate|resolution|rule out"
    r"|r/o|complete)|(?:after|following|post)[ -](?:\w+ ){0,3}(?:treatment|therapy|antibiotics?"
    r"|diuresis)|para (?:\w+ )?(?:\w+[aei]r(?:l[oa]s?)?|caracterizacion|estadificacion)"
    r"|hasta (?:su )?resolucion|tras (?:el )?tratamiento|until (?:\w+ )?(?:clear|resol\w+)"
)
ADVICE_HEADING = compile_spaced(
    r"(?:^|(?<=\s))(?:(?:\w+ )?recomm?endations?(?:\(s\))?|recs?|plan|management|advice|action"
    r"|next steps?|(?:suggested |recommended )?follow[ -]?up(?: (?:modality|exam\w*|imaging"
    r"|interval|time ?frame|due))?|recommended \w+|f/u|recomendacion(?:es)?|sugerencias?|conducta"
    r"|seguimiento) ?:"
)
OTHER_HEADING = compile_spaced(r"^[a-z][a-z /]{2,30}:")

FOLLOW_UP = (
    r"follow(?:ed)?[ -]?up|f/?up?|surveillance|screening|re-?(?:evaluat|assess|imag|scan|screen"
    r"|x-?ray|check|examin)\w*|imaging|followed|monitor(?:ed|ing)?|watched|repeat(?:ed)?|rpt"
    r"|(?<!venous )return|recall(?:ed)?|(?:come|bring|brought)(?: \w+)? back|(?:further|additional"
    r"|another|next|dedicated|interval|contrast|postcontrast)(?: \w+)? (?:scans?|stud(?:y|ies)"
    r"|exam\w*|views?|images)|interval(?= (?:is|should|for|of|to|above))|(?:further|additional) "
    r"(?:evaluation|assessment|characteri[sz]ation|work-?up|investigation)|scans?"
    r"|(?:another|second|further) look|(?:see|look at)(?: \w+){0,2} again|keep\w* an eye|watching"
    r"|(?:scanned|imaged|checked) again"
    r"|(?:ver|revisar)(?:l[oa]s?)? de nuevo|volver a (?:ver|revisar)\w*"
    r"|cross[ -]sectional|(?:the|el) interv\w+(?= from| de| se| should)|(?:oblique|dedicated"
    r"|post-?(?:contrast|gadolinium)) images|interval(?= (?:may|can) )|seguimiento|(?:re)?control"
    r"(?:es|ar|arse)?|vigila\w+|re-?e?valua\w+|revalora\w+|cribado|repetir\w*|(?:nuevo|proximo"
    r"|siguiente) estudio|pruebas de imagen|proyecciones|(?:intervalo|plazo) de control"
)
"""Words that ask for follow-up without naming an examination."""
ADVICE = (
    r"(?:this|that|the|esta|la|dicha) (?:above |previous |earlier )?(?:recommendation|advice"
    r"|recomendacion)|(?<=disregard )(?:this|that|the above)|none(?= will be)|(?:this|that|it"
    r"|which)(?= (?:is|was|has been) (?:now )?(?:(?:no longer|not) (?:needed|necessary|required"
    r"|indicated)|cancel|withdrawn))"
)
"""Words that stand for advice that was given before."""
LATER_STEP = (
    r"then|thereafter|again|subsequent\w*|luego|despues|posteriormente"
    r"|(?:if|si) (?:\w+ ){0,4}(?:stable|unchanged|persist\w*|no (?:change|growth)|estable|cambios)"
)
CLINICAL = (
    r"(?:clinical(?:ly)?|surgical|outpatient|oncolog\w+|ortho\w*|\w*surgery|ent|pcp|pulmonary"
    r"|\w+ology|\w+ologic(?<!radiologic)(?:al)?(?<!radiological)|gp|office|laboratory|biochemical) "
    r"(?:follow[ -]?up|f/u|surveillance|monitoring|re-?\w+)|(?:control|seguimiento|vigilancia) "
    r"(?:clinic|analitic)[oa](?! y| ?-)|clinic|visit|appointment|opa|obstetric review"
    r"|consult\w*|referral|mdt"
    r"|tumou?r board|labs?|blood \w+|bloods|psa|tsh|cbc|lfts?|inr|afp|cea|urinalysis|cultures?"
    r"|serolog\w+|pfts?|(?:b|beta)?-?hcg|ca[ -]?125|creatinine|(?:tumou?r|serum) markers"
    r"|histolog\w+|pathology|cytology|treatment|therapy|spirometry|\w+(?<!fluoro)scop[iy]a?"
    r"|biops\w+|fna|tissue sampling|aspiration|surgery|excision|resection|antibiotics?|e[ck]g"
    r"|steroids?|antibioterapia|holter|(?:physical|clinical|breast|self)[ -]exam\w*|function tests?"
    r"|testing|anticoagulation|physiotherapy|consultas?|cita|analitica|espirometria"
    r"|(?:revision|valoracion) por (?!tc|rm|eco|imag|tac|res|tom|rad|pet)\w+|paaf|cirugia"
    r"|tratamiento|hemograma|antibiotico\w*|marcadores"
)
"""Visits, tests and treatments. An interval after one of them is not that of an examination."""
CLINICIAN = compile_words(
    r"(?:with|by|in|at|to|to see|con|por|en) (?:(?:the|his|her|their|your|a|an|our|su|el|la) )?"
    r"(?:\w+ )?(?:dr|doctor|physician|provider|pcp|gp|surge\w+|clinic\w*|office|team"
    r"|us(?= (?:with|in (?:the )?(?:clinic|office)))|me|primary|specialist|ortho\w*"
    r"|(?!radio)\w+olog(?:y|ist|ia|o)|ent|ob/?gyn|medico|consultas?|cirug\w+|atencion|especialista"
    r"|neurosurg\w+|obstetrician)|clinically|clinicamente"
)
CORRECTION = compile_words(
    r"instead|correct\w*|in place of|error|replac\w+|supersed\w+|amend\w+|revis\w+|chang\w+"
    r"|shorten\w*|rather|should (?:read|have)|not|en su lugar|corrig\w+|sustitu\w+|modifica\w*"
    r"|debe decir|acorta"
)
RETRACTION = compile_words(
    r"cancel\w*|withdraw\w*|retract\w*|rescind\w*|supersed\w+|disregard|no longer|in error|ignore"
    r"|declin\w+|refus\w+|none will|interests?|on reflection|after all|anula\w*|ya no|sin efecto"
    r"|se retira|rechaza\w*|finalmente"
)
POPULATION = compile_words(
    r"women|men|individuals|adults|patients|people|smokers|mujeres|pacientes|in general|generally"
    r"|typically|usually|en general|society recommends|(?:acr|acs|uspstf|college of \w+) recommends"
)
