# Model-written. The notation is described in follow_up_shared.yaml.
exam_f: |
  2* {radiografía {de tórax posteroanterior y lateral|de tórax en dos proyecciones|con marcadores de pezón|oblicua|de hombro}|parrilla costal|proyección {oblicua|en decúbito}|TC de tórax, abdomen y pelvis|ecografía {vesical|escrotal|axilar|de vías urinarias}}
projection: "{proyección|placa|vista|radiografía} {lateral|AP|PA|frontal|oblicua|portátil}"
measure_taken: |
  3* {correlación {clínica|analítica|con los antecedentes|con la exploración física}|{valoración por|interconsulta a|derivación a} {cirugía|traumatología|cardiología|digestivo|endocrinología|radiología intervencionista}|endoscopia|toracocentesis|drenaje|punción|tratamiento {antibiótico|diurético|conservador}|abandono del tabaco|pruebas de función respiratoria|baciloscopia|presentación en comité|vigilancia clínica|{retirar|recolocar|avanzar} el {catéter|tubo} {|hasta la vena cava}|exéresis|inmovilización}
  {|prueba de|revisión de} <distractor>
purpose: "{||para descartar {neoplasia|infección|fractura|<distractor>}|por posible {neoplasia|metástasis}|con atención al <structure>|de forma preferente}"
lead_in: "{no se descarta neoplasia|hallazgo inespecífico|visible solo en la <projection>|la <exam_f> {muestra|confirma|revela} {<finding>|un derrame escaso|cambios inflamatorios}|en la <exam_f> <seen> {|de forma incidental} <body_noun> <body_place>|respuesta parcial al tratamiento|<body_noun> <body_place>}"
by_modality: "{control|seguimiento} {tomográfico|tomográfico|ecográfico|mamográfico|radiográfico|ecocardiográfico}"
advice: |
  9* {|<lead_in> ~} {control|nuevo control|seguimiento|revisión|recontrol} {con|con|mediante|por} <rec> {<within>|<within>|{al {finalizar|terminar|completar}|tras|después de} el {tratamiento|antibiótico|ciclo}|al alta|}
  8* {|<lead_in> ~} {se recomienda|se sugiere|se aconseja|conviene|recomiendo|} {completar|complementar|ampliar|confirmar|filiar|estudiar|completar la valoración} {con|mediante} <rec> <contrast> <why>
  5* {|<lead_in> ~} {|<advise>} {⟦3<by_modality>⟧|⟦3{reevaluación|valoración|vigilancia} {tomográfica|ecográfica}⟧} {⟦2{anual|anual|semestral|trimestral}⟧|<within>|<within>}
  4* {<advise> <next>|<next>|⟦3reevaluación tomográfica⟧|reevaluación por imagen} a los {⟦23⟧ y {a los |}{6|9|12}|⟦26⟧ y {a los |}{12|18|24}|⟦23⟧, 12 y 24} meses
  4* la <exam_f> {sería poco fiable|no tiene utilidad|es poco sensible|sería prematura|aporta poco} {|con este tamaño|en un nódulo tan pequeño} ~ {<advise> <next> {|<within>}|{lo indicado|el paso siguiente|lo más adecuado} es <rec> {|<within>}}
  3* {|<lead_in> ~} {la|una} ⟦3<exam_f>⟧ {{puede|permitirá} {determinar|aclarar} {su naturaleza|si es sólido|la extensión} y se {recomienda|aconseja}|{|<within>} es {el siguiente paso|la prueba de elección|la mejor opción}}
  2* {<advise> <measure_taken> y <rec>|<advise> <rec> y <measure_taken>|próxima consulta en <interval> ~ <next> <within>}
  2* {para {aclararlo|salir de dudas|un diagnóstico definitivo}|si se desea ampliar el estudio|cuando el paciente lo tolere|antes de la {biopsia|cirugía}}, <advise> <next>
  2* {merece la pena|vale la pena|se aconseja|es oportuno|agradeceríamos} {repetir|pedir|añadir|citar|obtener} {una |la |}⟦3<exam_f>⟧ {|<within>} <why>
  2* {mantener vigilancia|actitud expectante|manejo conservador|continuar el cribado|seguir controles} {con|mediante} <rec> <within>
  2* {el próximo control|la siguiente valoración|la reestadificación} {será|debe ser|se hará} {<within>, {con|mediante} <rec>|{con|mediante} <rec> <within>}
  2* {hallazgo|lesión} {a {controlar|valorar|caracterizar}|que {obliga a|justifica|aconseja} estudio|susceptible de control|subsidiario de seguimiento} {con|mediante} <rec> {|<within>}
no_advice: |
  10* {|<lead_in> ~} {<advise> <measure_taken>|<measure_taken> <advised>} <purpose>
  <advise> XXXX {|de tórax|con contraste} <purpose>
other_exam: |
  3* {el estudio {consta de|incluye|consiste en} <exam>|se {obtiene|aporta|valora} {una única |}<projection>|la <exam_f> no muestra otros hallazgos}
  3* {<finding> {solo se ve|no se aprecia|se ve mejor|podría ser un artefacto} en la <projection>|<projection> limitada por {rotación|escasa inspiración}}
  2* {{detectado|descubierto|visto por primera vez} en|acude tras|la solicitud se basa en|antecedente de hallazgo en} <exam> {|de otro centro|por <problem>}
  {se obtiene el consentimiento para|se archivan las imágenes de|se fusionan las imágenes de|protocolo empleado:} <exam>
other_time: |
  5* {<located>|<finding>} {con|que muestra} {crecimiento|aumento|progresión|duplicación|estabilidad} en {|solo|apenas} <interval>{|, sospechoso de {malignidad|neoplasia}|, de aspecto tumoral}
  próxima {consulta|cita|sesión} {|de oncología|de neumología} en <interval>
exam_date: "{fecha de {exploración|exploración|la exploración|estudio|realización|examen|adquisición|la prueba}|fecha|día del estudio}: <date>"
comparison: |
  8* <exam_date> ~ {|<other_exam> ~|MOTIVO: <problem> ~} {<compare_heading> <listed>|se compara con <old>}
other_date: |
  3* {{próximo cribado|siguiente ronda|próxima revisión|nueva cita}{:| el| para el} <date>|{dejó de fumar|abandono del tabaco|inclusión en el programa} el <date>}
  4* <exam_date>
section: "{HALLAZGOS|CONCLUSIÓN|Pulmones|Pleura|Mediastino|Corazón y grandes vasos|Huesos|Otros hallazgos|Vía aérea|IMPRESIÓN}:"
aside_from_the_chest: |
  3* <structure> {sin alteraciones|de calibre normal|de aspecto habitual|parcialmente incluido|mal valorable|de morfología conservada}
  2* {no hay|sin|no se aprecia} {hidronefrosis|ascitis|neumoperitoneo|obstrucción intestinal|dilatación biliar|hemorragia intracraneal|derrame articular|luxación|estenosis de canal|edema óseo|realce patológico|trombosis venosa}
  2* {esteatosis hepática|diverticulosis|artrosis facetaria|osteopenia|leucopatía|atrofia pancreática|sinusopatía|ateromatosis aortoilíaca} {leve|moderada|difusa|ya conocida}
  {colecistectomía|luminograma intestinal normal|alineación conservada|se revisan las imágenes en ventana ósea|procedimiento bien tolerado|se emplean técnicas de reducción de dosis}
