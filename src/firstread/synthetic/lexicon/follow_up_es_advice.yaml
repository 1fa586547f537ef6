# Model-written. The notation is described in follow_up_shared.yaml.
next: |
  4* <rec> {||de control|de control|de seguimiento} <contrast>
  2* {una|una nueva|nueva|otra} ⟦3<exam_f>⟧ {||de control} <contrast>
  {un|nuevo} ⟦3<exam_m>⟧ {|de control}
  4* {control|control|seguimiento|control evolutivo|valoración|estudio|correlación|caracterización|reevaluación|vigilancia} {con|con|mediante|por} <rec> <contrast>
unwanted: "{<exam>|<exam> de control|control con <exam>}"
within: |
  10* en <wait>
  4* {a los|dentro de|en unos|en un plazo de|en aproximadamente|tras|al cabo de} <wait>
  {en <wait> tras el tratamiento|cada <wait>|antes de <wait>|en los próximos <wait>|al ⟦2{año|mes}⟧|pasados <wait>|en <wait> (hacia el <date>)}
advise: |
  3* {se recomienda|se recomienda|se recomienda|se sugiere|se aconseja|recomendamos|sugiero|valorar|considerar|se recomienda realizar|conviene realizar|sería conveniente|realizar|solicitar|se propone|precisa|requiere|es aconsejable|está indicado realizar|programar|debe realizarse|amerita|sería útil|se indica|se ruega solicitar}
  {proponemos|aconsejo|recomiendo|sugerimos|se plantea realizar|se considera oportuno|es conveniente|es recomendable|sería deseable|procede|se precisa|hay que hacer|interesa realizar|puede hacerse|se aconseja programar|se sugiere efectuar|cabe solicitar|tramitar|pedir|a considerar|se debería practicar|resulta prudente obtener}
advised: |
  3* {es recomendable|sería de utilidad|es aconsejable|podría ayudar|debe realizarse|resulta conveniente|se considera necesario|puede ser útil|queda indicado}
  {es lo indicado|sería de ayuda|se aconseja|se recomienda|parece razonable|es obligado|aportaría información|es preferible|está justificado|sería lo prudente}
why: |
  3* {||||||para {valorar|confirmar|comprobar} {estabilidad|resolución|evolución}|para {su |mejor }caracterización|para descartar {malignidad|lesión subyacente}|según {las guías de |criterios de |}Fleischner|para estadificación|según criterio clínico|de forma {ambulatoria|preferente|programada}}
  {para {filiar la lesión|verificar su desaparición|vigilar el tamaño|completar la estadificación|evaluar la respuesta|descartar crecimiento|planificar la cirugía}|a criterio del médico tratante|si la clínica lo justifica|sin urgencia|con la misma técnica|en este centro|conforme al protocolo}
given: "{si {el paciente es de|hay} alto riesgo|en pacientes de alto riesgo|si persisten los síntomas|dado el antecedente de <disease>|según {Fleischner|Lung-RADS}|tras <period> de antibiótico|ante estos hallazgos|aunque lleva <period> estable|por su tamaño},"
advice_heading: "{RECOMENDACIÓN|Recomendación|Recomendaciones|Seguimiento|Plan|Sugerencia|Conducta}:"
clinic: |
  3* {revisión en consulta|control clínico|cita en neumología|valoración por oncología|analítica de control|espirometría|control de PSA|visita con su médico|broncoscopia|perfil tiroideo}
  {revisión por {cirugía torácica|medicina interna|atención primaria}|hemograma|control de marcadores|consulta telefónica|gasometría|cultivo de esputo|colonoscopia|revisión del marcapasos}
dropped: |
  3* {no es necesari{o|a}|ya no es necesari{o|a}|no está indicad{o|a}|se cancela|queda anulad{o|a}|se suspende|ya no procede|no se recomienda|fue rechazad{o|a} por el paciente|puede omitirse|queda sin efecto|ya no hace falta}
  {se desestima|se descarta|ha sido cancelad{o|a}|deja de ser necesari{o|a}|no se llevará a cabo|se retira|resulta innecesari{o|a}|puede suspenderse}
useless: "{está contraindicada|no aportaría información|no es necesaria|ya se realizó|no es posible|no sería útil|no se recomienda|no fue concluyente|está contraindicada por el marcapasos}"
advice: |
  9* {|||<given>} <advise> <next> <within> <why>
  4* {|||<given>} <advise> <next> <why>
  3* <advice_heading> <next> {<within>|<within>|(<wait>)|} <why>
  3* <next> {<within>|<within> <advised>|<advised>|<advised> <within>} <why>
  3* {{se recomienda|se sugiere|conviene|aconsejamos|} {completar {el |}estudio|ampliar estudio|complementar|correlacionar|caracterizar|reevaluar|controlar} {con|mediante}|a valorar con|{se recomienda |}repetir {la|}|<finding> {debe|podría} {valorarse|estudiarse|controlarse} {mejor |}con} <rec> <contrast> {|<within>} <why>
  2* {<advise> {control|seguimiento|cribado} ⟦2{anual|anual|semestral|trimestral}⟧ {con|mediante} <rec>|{continuar con|mantener|se recomienda} <rec> ⟦2{anual|anualmente|semestral}⟧}
  3* <advise> <next> {a los|en} <wait>{ y luego|, y después| y, si no hay cambios,|; posteriormente| ~ si permanece estable, repetir} {a los <interval>|a los 18-24 meses|cada 2 años hasta los 5 años|anualmente}
  2* {<advise> {control radiológico|control por imagen|seguimiento radiológico|nuevo estudio|control evolutivo|control}|repetir el estudio|nuevo control de imagen} <within> <why>
  2* {<advise> control <within> {con|mediante} <rec>|<within>, <advise> <next>|<advise> <next> ~ {plazo:|debe hacerse en|intervalo sugerido:} <wait>|prueba recomendada: <rec>; plazo: <wait>}
  3* {la|dado que la|como la} <exam_f> <useless>{;|,| ~|, por lo que} <advise> <next> {|en su lugar|<within>}
  {<advise> ⟦3<exam1>⟧ {|<within>} {en lugar de|en vez de|y no} <exam2>|en lugar de <exam2>, <advise> ⟦3<exam1>⟧|<advise> <next> en ⟦2<interval1>⟧ {en lugar de|y no en} <interval2>}
  2* {<finding> no se {caracteriza|valora} bien en esta <exam_f>|la <exam_f> actual es limitada|<finding> no se veía en la <exam_f> previa}{;| ~|, por lo que} <advise> <next> {|<within>}
  2* {el informe {previo|anterior} {recomendaba|aconsejaba}|se había {recomendado|previsto}} <unwanted> en <interval1>{ ~|;|, pero} {dado el crecimiento,|ahora|en su lugar} <advise> <next> {en ⟦2<interval2>⟧|en ⟦2<interval2>⟧|}
  2* {<advise> <clinic> en <interval> y <next> <within>|<advise> <next> {<within>|} y <clinic> en <interval>|antibiótico durante <period> y <next> <within>}
  {{en bajo riesgo no precisa seguimiento|si el riesgo es bajo, no requiere control}{;| ~} {si es alto,|en alto riesgo,} <rec> {opcional |}<within>|{este es el control de los <interval>|estable durante <period>} ~ {próxima|siguiente} ⟦3<exam_f>⟧ <within>}
  {una ⟦3<exam_f>⟧ {permitiría caracterizarlo|aclararía el hallazgo|ayudaría a diferenciarlo|sería más sensible}|el siguiente paso es <rec>|<advise> <rec> {o|y/o|y} biopsia|no precisa biopsia, pero sí <next> <within>}
  2* {debería|debe|habría que|convendría|se debe|es preciso|favor de|se deberá} {repetir|realizar|solicitar|programar|efectuar} {la |una |}⟦3<exam_f>⟧ {<within>|<within>|} <why>
  2* {la ⟦3<exam_f>⟧ {debe|debería|puede} repetirse|se sugiere que se realice <rec>|{citar|volver a citar} para <rec>|el paciente debe volver para <rec>} <within>
  {Lung-RADS {3|4A}|BI-RADS 3|TI-RADS 4|probablemente benigno}{:|,| -} {<rec>|control con <rec>} <within>
  {{se beneficiaría de|es candidato a|sería prudente|cabe plantear|no estaría de más|estaría indicada|se plantea|queda pendiente} <next> {|<within>}|{para caracterizarlo|para confirmarlo|para descartar malignidad}, <advise> <next>}
  {el nódulo|<finding>} {debe|debería} {controlarse|vigilarse|reevaluarse} <within> {|con <rec>|mediante <rec>}
  {se {acorta|amplía|modifica} el {intervalo|plazo} de control de <interval1> a ⟦2<interval2>⟧|se {cancela|anula} <exam1> {|a los <interval1>} ~ en su lugar <advise> ⟦3<exam2>⟧ {|en ⟦2<interval2>⟧}}
  <advise> <next> {|<within>}{;| ~|, ya que} la <exam_f> <useless>
  <advise> <next> <within>{, hasta completar <period> de seguimiento|, tras <period> de tratamiento|, dado el crecimiento en <period>| y después anualmente}
  {se mantiene|sigue vigente} la recomendación de <rec> <within>
no_advice: |
  3* {no {precisa|requiere|se recomienda|es necesario|se considera necesario} {seguimiento|control|más controles|<unwanted>|<unwanted> en <interval>}|sin necesidad de <unwanted>}⊘2⊘3
  4* {la <exam_f> {de control |prevista |recomendada |programada }{en|a los} <interval>|el control {con <exam> |}a los <interval>|la <exam_f> solicitada} <dropped>⊘2⊘3
  2* {se {había recomendado|recomendó|aconsejó}|el informe previo sugería} <unwanted> en <interval>{ ~|;|, pero} {<dropped>|el paciente lo rechaza|corresponde al estudio actual|al haberse resuelto, <dropped>}⊘2⊘3
  {{se cancela|se anula|se suspende|el paciente rechaza} {la <exam_f>|el control} {de los|en|a los} <interval>|estable durante <period>, {no precisa más <exam>|finaliza el seguimiento}}⊘2⊘3
  2* <advise> {<clinic> en <interval>|biopsia|correlación clínica|derivación a neumología|estudio histológico|más pruebas de imagen|antibiótico durante <period>|comparación con {estudios previos|la TC previa}|biopsia guiada por {TC|ecografía}}
  2* <advise> <unwanted> en <interval> ¶{sin embargo,|no obstante,|revisados los previos,|tras hablar con su médico,} {se {retira|anula} esta recomendación|el control ya no es necesario|finalmente no precisa seguimiento}⊘2⊘3
  {<advice_heading> {ninguna|no precisa|solo control clínico}|no se {precisa|requiere|aconseja} <exam> ni <exam>|lo habitual sería <unwanted> en <interval>, pero {el paciente lo rechaza|en este caso no procede}}⊘2⊘3
other_time: |
  2* {<finding> permanece estable|sin cambios|estabilidad|sin crecimiento} {durante|desde hace|en los últimos|a lo largo de|tras} <period>
  2* {MOTIVO: |datos clínicos: |}<problem> {de <period> de evolución|desde hace <period>|durante <period>}
  2* {{a los |}<period> {de|tras|después de} la <event>|<event> <ago>|{completó|recibió} <period> de {quimioterapia|antibiótico|anticoagulación}|exfumador desde hace <period>|lactante de <few> meses|gestante de <tens> semanas}
  3* {|<advise>} <clinic> {en|a los|dentro de} <interval>
  3* {este estudio es el|INDICACIÓN:|motivo:|acude para el|se realiza el} {control|seguimiento} {a los <interval>|de los <interval>|anual} {|de nódulo pulmonar|recomendado|con <exam>}
  {<finding> {apareció|creció|se resolvió} en <period>|{cirugía|biopsia|retirada del catéter} prevista en <interval>|se recomienda {anticoagulación|tratamiento|reposo} {durante|por} <period>|han pasado <period> desde la <event>}
other_exam: |
  4* {EXPLORACIÓN|Estudio|TÉCNICA|Examen|Prueba realizada}: <exam> <contrast>
  2* {se {realiza|realizó|ha realizado|practica|efectuó} <exam> {|de control} <contrast>|la <exam_f> {de control |}muestra <finding>}{||, según lo recomendado}
  2* {<finding> {se valoró mejor|ya se veía|se confirmó} en|ver informe de|en concordancia con|ya dispone de} la <exam_f> {previa|reciente|externa}
  {la <exam_f> <useless>|la <exam_f> tiene baja sensibilidad para lesiones pequeñas|MOTIVO: {hallazgo en|remitido para} <exam>}
first_advice: "{<advise>|<advise>|<advice_heading>} {control con |}<exam1> en <interval1>"
advice_addendum: |
  4* <advise> {control con |}⟦3<exam1>⟧ en <interval1> ¶<addendum> <review> {el {intervalo|plazo} {correcto es de|debe ser de|se acorta a|se modifica a} ⟦2<interval2>⟧{|, no de <interval1>}|el control {debe hacerse|será|se adelanta y se hará} en ⟦2<interval2>⟧{| en lugar de <interval1>}|donde dice <interval1> debe decir ⟦2<interval2>⟧}⊘2⊘3
  2* <advise> <exam1> {en <wait>|} ¶<addendum> <review> {la prueba recomendada es ⟦3<exam2>⟧{|, no <exam1>}|se sustituye <exam1> por ⟦3<exam2>⟧|en lugar de <exam1>, <advise> ⟦3<exam2>⟧}⊘2⊘3
  2* <first_advice> ¶<addendum> <review> {en su lugar|se modifica la recomendación:|se anula lo anterior ~} <advise> ⟦3<exam2>⟧ en ⟦2<interval2>⟧⊘2⊘3
  4* <first_advice> ¶<addendum> {<review>|<review>|sin cambios respecto a <old>, por lo que} {{el control|el seguimiento recomendado|la <exam1>} <dropped>|no precisa {seguimiento|más controles}|se {retira|anula} la recomendación}⊘2⊘3
  no precisa seguimiento ¶<addendum> <review> <advise> <next> <within>⊘2⊘3
