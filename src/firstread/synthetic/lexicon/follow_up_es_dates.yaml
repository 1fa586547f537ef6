# Model-written. The notation is described in follow_up_shared.yaml.
dated: "{del|del|de|de fecha|con fecha|con fecha de|del día|que data del|}"
old: |
  8* <study> <dated> <prior>
  2* {estudio previo|TC previa|Rx|previo|<modality>} {<dated> <prior>|(<prior>)}
  <study> de ⟦1{<ago>|<ago>|ayer|la semana pasada|anteayer}⟧
listed: "{<modality> <prior>|<modality> <dated> <prior>|<modality> <dated> <prior>|<prior>|<modality> (<prior>)}"
compare_heading: "{COMPARACIÓN|Comparación|Estudio previo|Estudios previos|Comparativa|Previos|Estudio de comparación|Estudio comparativo|Referencia|Fecha del estudio anterior}:"
event: |
  3* {cirugía|lobectomía|biopsia|segmentectomía|broncoscopia|toracocentesis|mastectomía|radioterapia|quimioterapia|colocación de marcapasos|caída|intervención|espirometría|consulta}
  {neumonectomía|resección atípica|ablación|punción|hospitalización|intubación|tiroidectomía|nefrectomía|revascularización|vacunación|extracción|inmunoterapia}
comparison: |
  5* <compare_heading> <listed>
  2* <compare_heading> <listed>{,|;| y} <listed>{|| y <listed>}
  4* {se compara con|comparado con|se realiza comparación con|se correlaciona con|se dispone de|se revisa|se toma como referencia|se coteja con|se valora junto con} <old> {|||y con <old>}
  3* {respecto a|con respecto a|en comparación con|en relación con|comparativamente con|desde|frente a} <old>, {no hay cambios significativos|<finding> {ha mejorado|ha aumentado|se ha resuelto|permanece estable}|se observa mejoría}
  4* {sin cambios|sin cambios significativos|estabilidad|mejoría|progresión|<finding> {permanece estable|ha disminuido|ha aumentado|no ha variado}} {respecto a|desde|en comparación con|con relación a} {<old>|<old>|<old>|el <prior>}
  2* {<finding> {ya se veía|no estaba presente|ya era visible|se describió} en <old>|<old> {mostraba <finding>|fue normal|sirve de referencia}|el {último estudio|previo más reciente} {es|data} del <prior>}
  2* {{estudio externo|TC de otro centro} {realizado el|del|adquirido el} <prior>, {importado|recibido|incorporado al PACS|informado} el <date>|el <date> se {recibe|importa} <old>}
  2* {el estudio actual {del <date>|(<date>)} se compara con <old>|fecha{| del estudio}: <date>{ ~|;} <compare_heading> <listed>|<compare_heading> <listed> ~ {fecha del examen|firmado}: <date>}
  {tras la <event> del <date>, sin cambios respecto a <old>|se compara con <old>, {anterior|posterior} a la <event> del <date>}
  {última|anterior} {TC|radiografía|exploración}{:|,| realizada el} <prior>
  {en|revisando|retrospectivamente, en} <old> {<finding> era menor|no había derrame|ya existía <finding>}
  se {compara con|dispone de|revisan} {los |}estudios {previos |}{del|de fechas|de} <prior>{,| y| y del} <prior>
  {se compara con|comparado con|respecto a} {el estudio|el examen|el TAC} {realizado|efectuado|practicado|obtenido} {el <prior>|el día <prior>|⟦1<ago>⟧|⟦1ayer⟧}{|, sin cambios}
  <compare_heading> <modality> del <prior> {(informada el <date>)|(importada el <date>)|; <event> el <date>}
  {informe emitido el <date> tras revisar|en el comité del <date> se revisó} <old>
  2* {tomando como base|al compararlo con|si se compara con|cotejado con|a diferencia de|igual que en|tal como en} <old>, {persiste <finding>|<finding> es menor|no hay hallazgos nuevos}
  2* {disponemos de|contamos con|se aporta|consta|se ha recuperado del archivo} <old> {para comparar|como referencia|para comparación|}
no_comparison: |
  3* {<compare_heading> {ninguno|no disponible|no hay|no constan}|no se dispone de {estudios|imágenes|exploraciones} {previos|anteriores}{| para comparar}|sin estudios previos|primer estudio}⊘1 {|~ <other_date>}
  {sin previos disponibles a fecha de <date>|se solicitaron las imágenes externas el <date>, aún no recibidas|no hay estudios desde la <event> del <date>}⊘1
other_date: |
  4* {fecha|FECHA|fecha del {estudio|examen|informe}|fecha de {realización|exploración|solicitud}|realizado el|estudio actual}{:|:|} <date> {||<clock>}
  2* {{EXPLORACIÓN|estudio|examen}: <exam>{,| del| -} <date>|se realiza <exam> {el|el día|con fecha} <date>|{Madrid|Lima|Bogotá|Sevilla|Santiago}, {a |}<date>}
  4* {firmado|firmado electrónicamente|validado|dictado|informado|transcrito} {por <doctor>|} {el|el día|:|con fecha} <date> {||a las <clock>}
  2* {hallazgos comunicados|se comunica el resultado|se avisa} {al médico tratante|a urgencias|a <doctor>} el <date>
  {fecha de nacimiento|F. nac.|nacido el|FUR|fecha de ingreso|alta}{:|} <date>
  4* {antecedente de|ANTECEDENTES:||cambios por|control tras|estable desde la} <event> {el|del|realizada el|en|con fecha} <date>
  2* {<problem> desde el <date>|<disease> con diagnóstico el <date>|{quimioterapia|antibioterapia} {finalizada|iniciada} el <date>|{drenaje|catéter|marcapasos} {colocado|retirado} el <date>}
  {{creatinina|analítica|PSA|dímero D|cultivo|anatomía patológica} del <date>{| normal|: sin alteraciones}|{próxima cita|<event> programada|comité de tumores} {el|para el} <date>|{<event>|inicio de <problem>} {<ago>|ayer}}
  2* {{el próximo control|la siguiente prueba} está {citado|previsto|programado} para el <date>|{solicitado|impreso|recibido} el <date>|{traumatismo|ingreso|última dosis|inicio de síntomas}{:| el} <date>|{el presente estudio|esta exploración} se {realizó|adquirió} el <date>}
date_addendum: |
  4* {<compare_heading> <modality> del|se compara con <study> del} <date1> ¶<addendum> {el estudio {previo|de comparación} {es del|se realizó el|corresponde al} ⟦1<date2>⟧{|, no del <date1>}|la fecha correcta {del previo|de la comparación} es {el |}⟦1<date2>⟧|donde dice <date1> debe decir ⟦1<date2>⟧}⊘1
  2* {sin estudios previos|<compare_heading> <listed>} ¶<addendum> {se recibe|se aporta|ya se dispone de|se ha recuperado} <old>{| ~ sin cambios}
