# Model-written. The notation is described in follow_up_shared.yaml.
frame: |
  4* {|<seen>|<seen>|como hallazgo nuevo,} <role_noun> de <about> <role_size> <axis> <role_place> <aside>
  4* {|<seen>} <role_noun> <role_place>{,|} {de|de hasta|que mide|que alcanza|con diámetro de} <role_size> <axis> <aside>
  3* {<seen>|sigue viéndose|ha aparecido} <role_noun> <role_place> ~ {|<today>|esta imagen} <measures> <role_size> <axis> {||<was>}
  2* <role_place>{,|} <seen> <role_noun> de <about> <role_size> <aside>
  2* {persiste sin cambios|se mantiene estable|no ha variado|continúa visible|ha crecido} <role_noun> de <role_size> <role_place>
  <role_noun> <role_place>{: <role_size>| (<role_size>)|, que pasa de <size> a <role_size>} <aside>
  2* {lesión diana <n>|diana <n>|lesión <n>|L<few>}{:|.| -} <role_noun> <role_place>{,|:} {{actual|hoy} <role_size>{,|;} {basal|nadir|previo} <size>|{basal|previo} <size>{,|;} actual <role_size>|<role_size> (basal <size>)} {|~ <total>}
  {como único hallazgo,|a destacar,|de forma casual,|además,|por otro lado,} <role_noun> de <role_size> <role_place> <aside>
  <role_noun> <role_place>, {cuyo diámetro es de|con un eje mayor de|que llega a|con medidas de|de un tamaño cercano a} <role_size> <aside>
  {aparición de|persistencia de|estabilidad de|aumento de|reducción de} <role_noun> <role_place>, {ahora de|hoy de|actualmente de} <role_size> {|<was>}
  <role_noun> <role_place>, {antes de|que medía|inicialmente de} <size>, {mide hoy|alcanza ahora|queda en|ha llegado a} <role_size>
  {imagen {compatible con|sugestiva de}|probable|posible|hallazgo que corresponde a} <role_noun> de <about> <role_size> <role_place>
  <seen> <role_noun> <role_place> ~ {su diámetro máximo es de|tamaño:|sus dimensiones son de|eje mayor:} <role_size>
  {de <role_size>|con <role_size> de diámetro}, <role_place>, <seen> <role_noun>
total: "{suma de {diámetros|los diámetros mayores|lesiones diana}|sumatorio|carga tumoral total|suma RECIST}{:| de|} <age> mm {|(basal <age> mm)|, un <tens>% menos}"
aside: |
  8* {}
  3* <img> <tail>
  3* , {visible solo en la proyección {lateral|PA}|de significado incierto|de probable origen residual|sin calcio en su interior|similar al previo|mejor valorable en el plano coronal}
lung_size: <now>
chest_size: <size>
body_size: <size>
lung_place: |
  3* <where>
  {{sobre|en proyección de} el {tercer|cuarto|5º|sexto|7º} arco costal {anterior|posterior} <side>|del {ápice|vértice} <side>|de la base <sida>|en campo {medio|superior|inferior} <side>|{parahiliar|paracardíaco|yuxtacisural} <side>}
lung_noun: |
  4* {|un }<nod>
  2* {|una }<noda>
  {{opacidad|densidad|imagen} {redondeada|ovalada|seudonodular|de aspecto nodular}|nódulo en vidrio esmerilado|tumoración pulmonar|formación nodular|nodulación}
chest_place: <lung_place>
chest_noun: |
  3* {|un }{neumotórax|neumotórax|hidroneumotórax|neumotórax residual|derrame loculado|engrosamiento pleural|quiste aéreo|neumatocele|nivel hidroaéreo|empiema}
  3* {bulla|bulla enfisematosa|hiperclaridad|imagen radiolúcida|cámara aérea|placa pleural|banda atelectásica|cicatriz lineal|bronquiectasia|clip quirúrgico|cuerpo extraño metálico|fragmento de catéter|callo costal|islote óseo|sombra del pezón|marcador fiducial|lámina de líquido|electrodo}
  <distractor>
  2* {tapón mucoso|broncocele|paquipleuritis|hemotórax|línea de sutura|colección aérea|saco herniario|fragmento óseo|calcificación condrocostal|perdigón|reservorio|quiste paraseptal|líquido cisural|tracto fibroso|pliegue cutáneo|almohadilla grasa|eventración|válvula endobronquial}
body_place: |
  <elsewhere>
  4* {en|en|sobre|dependiente de} {el {húmero|fémur|riñón|uréter|ovario|hipocondrio|flanco|muslo|psoas|tálamo|lóbulo frontal|lóbulo temporal|seno maxilar|seno piriforme|testículo|ventrículo|hueso ilíaco} <side>|la {cabeza humeral|escápula|clavícula|parótida|axila|ingle|fosa ilíaca|aurícula|órbita} <sida>|la {vesícula|vejiga|próstata|hipófisis|laringe|cabeza pancreática|cúpula hepática|pared abdominal}|el {cuello|estómago|duodeno|ciego|sigma|recto|útero|mesenterio|retroperitoneo|sacro|esternón|cerebelo|esófago distal|mediastino {anterior|posterior}|cuerpo de D<n>|segmento {IV|VII|VIII} hepático}}
body_noun: |
  3* {nódulo|nódulo sólido|masa|lesión|lesión nodular|calcificación|densidad|imagen redondeada|lesión {lítica|blástica|quística}}
  3* {quiste|absceso|hematoma|seroma|colección|litiasis|cálculo|pólipo|divertículo|aneurisma|trombo|infarto|úlcera|erosión|laceración|lipoma|mioma|hemangioma|adenoma|meningioma|encondroma|osteofito|flebolito|adenopatía|conglomerado adenopático|metástasis|implante|defecto de repleción|tumoración}
  <distractor>
  3* {folículo|endometrioma|teratoma|hidrocele|urinoma|linfocele|biloma|seudoquiste|angiomiolipoma|bazo accesorio|apendicolito|fecaloma|hernia|estenosis|fístula|variz|placa de ateroma|vegetación|mixoma|timoma|mucocele|cavernoma|glioma|higroma|protrusión discal|osteocondroma|osteoma|geoda|ganglión|rotura|espolón|fibroadenoma|neurofibroma}
structure: "{esófago|estómago|ciego|colon transverso|apéndice|yeyuno|íleon|colédoco|conducto de Wirsung|uréter|endometrio|útero|bazo|hígado|cayado aórtico|ventrículo <side>|pericardio|timo|mediastino|canal raquídeo|tercer ventrículo|bronquio principal|tronco de la pulmonar|espacio articular|septo}"
other_size: |
  18* <chest_frame>
  18* <body_frame>
  6* {<structure> {dilatado|distendido|engrosado|aumentado|ectásico}{,|} de {|hasta} <size>|el <structure> <measures> <size>|{dilatación|engrosamiento} del <structure> {de|hasta} <size>} {|<axis>|, con contenido líquido|<was>}
  2* {asas {de delgado |intestinales |}dilatadas|varices|vía biliar dilatada|vena {porta|ácigos|cava}}{, de hasta| de| ~ alcanza} <size>
  2* fractura {costal|de clavícula|humeral|esternal|vertebral} con {desplazamiento|acabalgamiento|hundimiento|diástasis|acortamiento|retropulsión} de <gap>
  2* {el {catéter|drenaje|tubo|PICC|electrodo} {se ha retirado|ha migrado|debe avanzarse|se ha desplazado} <about> <gap>|neumotórax <side> {a|que dista|con separación de} <gap> del {vértice|ápex}}
  2* <total>
entry: "<lobe>{|:|,} <now> {|(<n>/<image>)|<img>}"
nodule: |
  30* <lung_frame>
  4* {nódulos|nódulos pulmonares|relación de nódulos}: <entry>{;|,} <entry>{|; <entry>} {|~ todos {sólidos|estables}}
  3* {persiste {|sin cambios}|sigue igual} el <nod> de <now> <lung_place> ~ el {nódulo |}de <size> <lung_place> {ya no se {ve|visualiza}|ha desaparecido|fue extirpado}
  2* <lung_noun> de <now> <lung_place> {y|junto a|con} <chest_noun> de <size>
no_nodule: |
  6* {cambios {posquirúrgicos|postoperatorios} {por|tras|secundarios a}|suturas de|secuelas de|antecedente de|estado tras|intervenido mediante} {resección {|en cuña|atípica}|segmentectomía|exéresis|extirpación|metastasectomía} {del|de un} <nod> de <size> <lung_place> {|~ sin {signos de |}recidiva}
  4* {MOTIVO|MOTIVO DEL ESTUDIO|Indicación|Información clínica|Justificación}: {|fumador con|paciente de <age> años con|seguimiento de} <lung_noun> de <size> <lung_place>
  3* {remitido|acude|estudio solicitado|control a los <interval>} por <nod> de <size> {|<where>} {|detectado {en un ingreso|en el cribado|en otro centro|<ago>}}
  2* {la solicitud menciona|en otro centro se informó|se sospechaba} <lung_noun> de <size> <lung_place> ~ {hoy no hay nada en esa zona|no se confirma|no tiene traducción en este estudio}
  3* el <nod> de <size> <lung_place> {ha remitido por completo|se extirpó|ha sido resecado|fue intervenido y ya no está|no se individualiza|ha dejado de verse}
maskable: "probable aspecto contorno silueta significativo leve discreto observa aprecia"
