# Model-written. The fields are those of en_grammar.yaml.
frames:
  present:
    - "$"
    - "$"
    - "$"
    - "$"
    - "{<seve>|<seve>|hay|existe|presenta|destaca|llama la atención|muestra|se confirma} $"
    - "{persiste|persisten|continúa|se mantiene|aparece|aparición de|aumento de|disminución de|mejoría de|empeoramiento de|progresión de|mejoría parcial de|resolución parcial de|resolución incompleta de} $"
    - "${,|} {estable|sin cambios|sin cambios respecto al estudio previo|ya conocido|de nueva aparición|en aumento|en resolución|similar al previo|no presente en el estudio previo|ya visible previamente|a valorar con TC}"
    - "$ {ha aumentado|ha disminuido|no se ha resuelto|no ha variado|ha mejorado pero persiste|persiste}"
    - "{sin cambios|no hay cambios|sin variación|sin mejoría|no se observan cambios} {en|de|del|en el|en la} $"
    - "{probable|posible|dudoso|dudosa|sospecha de|signos de|aparente|impresiona de} $"
    - "{hallazgos|imagen|cambios} <sugiere> $"
    - "{sin otros hallazgos|sin alteraciones|estudio normal} {salvo|excepto|aparte de|a excepción de} $"
    - "{sin|no hay|no se observa|no existe} {aumento|crecimiento|disminución|progresión|modificación|cambios de tamaño} {de|del|de la} $"
    - "$ {que contacta con|junto a|que desplaza|que borra|adyacente a} <anatomia>"
    - "<anatomia>{:| con| presenta| muestra} $"
    - "{sin complicaciones|sin incidencias} tras {la |el |}$"
    - "{no hay|sin} $ {derecho|izquierdo}, pero sí {contralateral|en el otro lado}"
    - "$ {en el estudio previo|ya descrito}. {Este|Esto} {ha aumentado|se mantiene|ha disminuido}"
  doubtful: ["{no se puede descartar|no se descarta|sin poder descartar|no puede excluirse|no es posible descartar} $"]
  queried: ["¿$?"]
  denied:
    - "{sin|no|no hay|no existe|no existen} $"
    - "no <seve> $"
    - "no <seve> ${|| <donde>| en la actualidad| significativo}"
    - "{no <seve>|sin|no hay} {signos|imágenes|evidencia|datos|hallazgos|claros signos} {de|sugestivos de|que sugieran|compatibles con} $"
    - "{ausencia de|negativo para|libre de|se descarta|tampoco <seve>|no {veo|observo|identifico|aprecio|presenta|muestra}} $"
    - "{campos pulmonares|parénquima pulmonar|pulmones} sin $"
    - "<anatomia> {sin|sin|libre de|no muestra|: sin} $"
    - "$ {ausente|no visible|descartado|no se observa}"
  withdrawn:
    - "{resolución|resolución completa|desaparición} {de|del|de la} ${| previo| descrito previamente}"
    - "{se ha resuelto|ha desaparecido|ya no <seve>|ya no hay} {el |la |}$"
    - "{el |la |}$ {previo |del estudio anterior |}{se ha resuelto|ha desaparecido|resuelto|resuelta|ya no se observa|ya no es visible}"
    - "{en el estudio previo había|previamente se observaba} ${. Este|. Esto|, que|. Ya} {se ha resuelto|ha desaparecido|no se observa hoy}"
    - "{corrección:|en la revisión} no {hay|existe} $"
  removed: ["{retirada|extracción|retiro} {de|del|de la} $", "se ha retirado {el |la |}$", "{el |la |}$ {ha sido retirado|retirado|retirada|ya no se observa}"]
  mentioned:
    - "{descartar|para descartar|valorar|se solicita para descartar|despistaje de|evaluar|a descartar} $"
    - "{antecedente de|antecedentes de|historia de|antecedentes familiares de|riesgo de} $"
    - "{si se sospecha|en caso de|si aparece|si persiste la sospecha de} $, {se recomienda TC|repetir el estudio}"
    - "{indicación|motivo de consulta|datos clínicos|juicio clínico}: {tos, |fiebre, |}{sospecha de |control de |¿|}$"
    - "{consulta por|acude por|remitido por|paciente con} {tos|fiebre|disnea|dolor}, ¿$?"
    - "{podría precisar|pendiente de|candidato a|para prevenir|control tras tratamiento de} $"
  field_present: ["$: {sí|presente|leve|moderado|<lado>}"]
  field_denied: ["$: {no|ausente|negativo|no se observa|ninguno}"]
  narrowed: ["{sin|no <seve>} {nuevos|otros|otras} $", "sin $ {contralateral|en el lado izquierdo|en el lado derecho}"]

joins:
  all: [" y ", " y ", ", ", " con ", " junto con ", " asociado a ", " así como ", " <sugiere> ", ", <sugiere> "]
  hedged: [" o ", "/", " vs ", " y/o ", " que podría corresponder a "]
  list: [", "]
  none: [" ni ", " ni ", " ni ", " o ", ", ni ", " ni tampoco ", " ni signos de "]
  clauses: [", ", "; ", " y ", ", pero ", ", aunque ", " ", ", si bien ", ", mientras que "]
  without: [" sin ", ", sin ", " sin evidencia de ", " sin signos de ", ", no ", " pero no ", " sin que se observe "]

headings: [hallazgos, conclusión, impresión, impresión diagnóstica, informe, comentario, pulmones, pleura, corazón, mediastino, huesos, tórax, adenda]

spellings: {derecho: dcho, izquierdo: izdo, derecha: dcha, izquierda: izq, bilateral: bilat, "con ": "c/ "}

redactable: []

# Some archives hold reports as word stems, without these words.
stemming: {language: spanish, dropped: [de, del, la, el, los, las, en, a, al, se, un, una, que, por, para, lo, es]}

rules:
  anatomia: [el corazón, mediastino, la tráquea, los hilios, pleura, pericardio, la aorta, el diafragma, columna, columna dorsal, costillas, clavículas, el esófago, cámara gástrica, hemitórax derecho, hemitórax izquierdo, los vértices, las bases, la cisura, pared torácica, tiroides, partes blandas, los bronquios, parénquima]
  neutro: [hipertensión arterial, diabetes, tabaquismo, asma, bronquitis, herida, traumatismo, caída, accidente, cirugía, preoperatorio, quimioterapia, neoplasia, carcinoma, linfoma, reflujo, disfagia, síncope, arritmia, hemoptisis, expectoración, ingreso, urgencias, control, revisión, evolución, tratamiento, técnica, proyección, decúbito, bipedestación, inspiración, rotación, artefacto, contraste, variante, calibre, contorno, morfología, crónico, antiguo, ipsilateral, simétrico, habitual, reciente, punzante, larga evolución]
  lado: [derecho, izquierdo, derecha, izquierda, bilateral, bilaterales]
  lobulo: ["lóbulo {superior|inferior} {derecho|izquierdo}", lóbulo medio, "{LSD|LSI|LID|LII|LM}"]
  donde: ["en {el |}<lobulo>", "en {la |}{base|base pulmonar|língula|región perihiliar} {derecha|izquierda|}", "en {ambas bases|ambos campos pulmonares|ambos vértices|ambos hemitórax|campos medios|lóbulos superiores}", "en {el |}{vértice|ápex|campo medio|hemitórax|campo inferior|pulmón|tercio superior} {derecho|izquierdo}", "{basal|apical|perihiliar|parahiliar|retrocardíaco|paracardíaco} <lado>", "{bibasal|bibasales|biapicales|<lado>}"]
  grado: [leve, moderado, moderada, severo, grave, importante, discreta, ligera]
  leve: [leve, discreta, discreto, ligera, marcada, importante, moderada, mínima]
  medida: ["{4|6|8|12|15|22} mm", "{1|2|3},{2|5|8} cm"]
  seve: ["se {observa|observan|aprecia|aprecian|identifica|identifican|visualiza|visualizan|evidencia|evidencian|objetiva|ve|ven|detecta|reconoce|demuestra}"]
  sugiere: [compatible con, compatibles con, sugestivo de, sugestiva de, sugerente de, en relación con, en probable relación con, que sugiere, que podría corresponder a, sospechoso de, secundario a]
  normal: [normal, normales, de tamaño normal, dentro de la normalidad, dentro de límites normales, conservado, conservada, sin alteraciones, de morfología y tamaño normales]
  via: ["catéter{| venoso central| yugular| subclavio| de diálisis| central de inserción periférica}", "vía {central|venosa central|yugular|subclavia}", "{sonda nasogástrica|SNG|sonda de alimentación|tubo endotraqueal|tubo orotraqueal|TET|TOT|PICC|CVC}", "{reservorio{| subcutáneo| venoso}|port-a-cath}"]
  dispositivo: [<via>, <via>, "marcapasos{| bicameral| unicameral| monocameral| definitivo}", "{DAI|desfibrilador{| implantable}|electrodos de marcapasos|resincronizador|neuroestimulador|Holter implantable}", "{tubo de {tórax|drenaje pleural|toracostomía}|drenaje {pleural|torácico}|cánula de traqueostomía|traqueostomía}", "{prótesis {valvular|valvular aórtica|valvular mitral|de hombro|mamarias|humeral}|válvula {mecánica|protésica}|endoprótesis aórtica|stent{| coronario}}", "{clips|grapas|suturas} {quirúrgicos|metálicas}", "material {de osteosíntesis|quirúrgico|de artrodesis|de sutura}"]
