# Model-written. The notation is described in follow_up_shared.yaml.
spellings: |
  ecografía ultrasonografía
  deslustrado esmerilado
  computarizada computada
  septiembre setiembre
heading: "{HALLAZGOS|Hallazgos|CONCLUSIÓN|Conclusiones|IMPRESIÓN DIAGNÓSTICA|Informe|Comentario|Opinión|TÓRAX}"
point: "{,|,|.}"
size: |
  2* {dos|tres|cuatro|cinco|seis|siete|ocho|nueve|diez|once|doce|quince|dieciocho|veintidós} {milímetros|milímetros|mm}
  2* {<whole> milímetros|<decimal> centímetros|<whole> por <whole> mm|{3 a 4|4 a 6} mm|un centímetro|dos centímetros|un centímetro y medio|<decimal> cms}
month: "{enero|febrero|marzo|abril|mayo|junio|julio|agosto|septiembre|octubre|noviembre|diciembre}"
date: |
  6* <dd>/<mm>/<year>
  2* {<day>/<n>/<year>|<dd>/<mm>/<yy>|<day>/<n>/<yy>}
  2* {<dd>-<mm>-<year>|<dd>.<mm>.<year>|<dd>-<mm>-<yy>}
  2* <iso>
  6* <day> de <month> {de|de|de|del} <year>
  {<day> <month> <year>|<dd>-{ene|feb|mar|abr|jun|ago|oct|dic}-<year>|<day> {ene|abr|jul|sept|nov|dic}{.|} <year>|<month> <day> de <year>|{1º|primero} de <month> de <year>}
  2* {<month> de <year>|<month> <year>|<mm>/<year>|<year>|<day> de <month>}
interval: |
  9* {3|3|6|6|12|12|2|4|9|18|24} meses
  4* {tres|seis|doce|dos|cuatro|nueve|dieciocho} meses
  4* {3-6|6-12|3 a 6|6 a 12|18-24|2-3|4-6|9-12|tres a seis|seis a doce|3 o 4} meses
  4* {un año|un año|1 año|2 años|dos años|un mes|1 mes|1-2 años}
  3* {2|4|6|8|12|4-6|6-8|4 a 6|seis|cuatro|ocho|seis a ocho} semanas
  {medio año|un año y medio|año y medio|mes y medio|90 días|30 días|quince días|48 horas|una semana|6 sem}
period: |
  3* <interval>
  {<few> {días|semanas|meses|años}|<tens> meses|dos años}
ago: "hace {<few> {días|semanas|meses|años}|{dos|tres|seis} {días|semanas|meses|años}|un {año|mes}}"
side: "{derecho|izquierdo}"
sida: "{derecha|izquierda}"
lobe: |
  5* lóbulo {superior <side>|superior <side>|inferior <side>|inferior <side>|medio}
  3* {LSD|LM|LID|LSI|LII}
  {vértice|ápex|pulmón|campo medio|campo pulmonar superior} <side>
where: |
  8* en {el |el |}<lobe>
  2* {en {la |}língula|en {la |}base {pulmonar |}<sida>|en el segmento {apical|posterior|anterior|basal lateral|6} del <lobe>|junto a la cisura {mayor|menor}|a nivel del <lobe>|proyectado sobre el <lobe>|del <lobe>}
  {en el {tercio|campo} {superior|medio|inferior} del pulmón <side>|en región {parahiliar|apical|retrocardíaca} <sida>|de localización subpleural en <lobe>|en hemitórax <side>|en la periferia del <lobe>|{apical|basal} <side>}
kind: |
  {|||sólido|sólido}
  {subsólido|parcialmente sólido|en vidrio deslustrado|calcificado|no calcificado|espiculado|lobulado|subpleural|perifisural|cavitado|bien definido|de bordes irregulares|solitario|indeterminado|periférico|mixto|de densidad de partes blandas|inespecífico}
  {redondeado|ovalado|poligonal|triangular|yuxtapleural|intracisural|centrolobulillar|peribronquial|denso|tenue|semisólido|de contornos {lisos|lobulados|espiculados}|mal delimitado|con halo|con calcificación {central|excéntrica}|no calcificado y homogéneo|de nueva aparición|residual}
nod: |
  8* {nódulo|nódulo|nódulo pulmonar} <kind>
  {micronódulo|micronódulo pulmonar|granuloma|granuloma calcificado|nodulillo|NPS}
noda: "{masa pulmonar|opacidad nodular|imagen nodular|lesión nodular|densidad nodular|metástasis pulmonar|lesión pulmonar|masa} {||sólida|espiculada|calcificada|subpleural|cavitada}"
nods: "{nódulos|nódulos pulmonares|nódulos pulmonares|micronódulos|granulomas} {||bilaterales|sólidos|dispersos|calcificados|subpleurales|metastásicos}"
located: <nod> <where>
the_nod: |
  4* el <located>
  la <noda> <where>
a_nod: |
  4* {un |}<nod>
  {una |}<noda>
img: |
  4* {}
  {(serie <n>, imagen <image>)|(imagen <image>)|(corte <image>)|(<n>:<image>)|en la imagen <image>|(im. <image>, se. <n>)}
about: "{||||||aproximadamente|unos|aprox.|hasta|alrededor de}"
axis: "{||||||de diámetro|de diámetro máximo|de eje mayor|de diámetro medio|en el plano axial|en su eje mayor}"
measures: |
  3* {mide|mide|mide|alcanza|es de|presenta un tamaño de|tiene} <about>
  {llega a|arroja|se estima en|ronda los|tiene un diámetro de|muestra un eje mayor de|se mide en|presenta dimensiones de}
seen: |
  3* {se observa|se identifica|se aprecia|se visualiza|se evidencia|persiste|hay|existe|destaca|se reconoce|presenta|se objetiva}
  {se detecta|se advierte|se demuestra|se constata|llama la atención|se confirma|se aísla|encontramos|observamos|se define|se delimita|aparece|se sigue viendo|cabe mencionar|se documenta}
today: "{ahora|actualmente|hoy|en el estudio actual|en la actualidad|en este control}"
formerly: |
  3* {antes|antes|previamente|previo|medía|antes medía|anteriormente|en el previo|en estudio previo|previamente de|inicialmente}
  {en el basal|en el anterior|medida previa|valor anterior|con anterioridad|en el último control|originalmente|antes de|prev.}
sign: "{permanece estable|ha crecido|persiste|ha disminuido|no ha cambiado|sigue visible|tiene bordes lisos}"
exam_f: |
  8* {TC|TC|TAC|tomografía|tomografía computarizada|TCMD} {|de tórax|de tórax|de tórax|torácica}
  4* {TC|TAC|tomografía} {de baja dosis|de tórax de baja dosis|torácica de baja dosis|de alta resolución|de tórax de alta resolución|simple de tórax|contrastada de tórax}
  2* {TCAR|TACAR|TCBD|angio-TC|angio-TC de {tórax|aorta|arterias pulmonares}|angiotomografía pulmonar|uro-TC|TC de <part>|TC {abdominal|abdominopélvica|toracoabdominal|craneal|trifásica hepática}}
  5* {RM|RM|RMN|resonancia|resonancia magnética|IRM} {|de <part>|de <part>|hepática|cerebral|cardíaca|abdominal|suprarrenal|mamaria|pélvica|dinámica hepática}
  3* {PET-TC|PET/TC|PET-TAC|PET|PET/CT|FDG PET-TC|tomografía por emisión de positrones}
  5* ecografía {|tiroidea|tiroidea|abdominal|renal|mamaria|cervical|de tiroides|de cuello|hepática|pélvica|torácica|Doppler|Doppler de miembros inferiores|de partes blandas|dirigida}
  4* {radiografía|radiografía|Rx|placa} {|de tórax|de tórax|de tórax|de tórax PA y lateral|simple de abdomen|de parrilla costal|lateral|de columna dorsal}
  3* {mamografía|mamografía bilateral|mamografía diagnóstica|gammagrafía ósea|gammagrafía ósea|gammagrafía {tiroidea|de ventilación-perfusión}|densitometría ósea|ecocardiografía|colangio-RM|colangiorresonancia|angio-RM|arteriografía|fluoroscopia|SPECT-TC|tomosíntesis|serie ósea}
  {TC {helicoidal|volumétrica|multicorte} de tórax|tomografía axial computarizada{| de tórax}|TC de cortes finos|TC con protocolo suprarrenal|colonografía por TC|entero-RM|RM multiparamétrica de próstata|cardio-RM|ecografía transvaginal|elastografía hepática|telerradiografía de tórax|proyección {lordótica|lateral}|radiografía en {decúbito lateral|espiración}|videofluoroscopia|flebografía|gammagrafía de perfusión pulmonar}
exam_m: "{TC {de tórax|torácico|torácico de baja dosis}|TAC {de tórax|torácico|abdominal}|PET-TC|ecocardiograma|ecocardiograma transtorácico|ultrasonido {tiroideo|abdominal|renal|de cuello}|esofagograma|tránsito baritado|centellograma óseo|eco-Doppler|escáner de tórax}"
exam: |
  5* <exam_f>
  <exam_m>
part: "{abdomen|abdomen y pelvis|hígado|cráneo|columna dorsal|columna lumbar|cuello|pelvis|páncreas|suprarrenales|mama|hombro <side>|tórax y abdomen}"
modality: |
  3* {TC|TC de tórax|TAC|radiografía|Rx de tórax|RM|PET-TC|tomografía|ecografía}
  2* <exam>
study: |
  3* {el estudio|el control|el examen|el TC|el TAC} {||previo|previo|anterior|basal|externo}
  3* {la exploración|la TC|la TC|la radiografía|la tomografía|la <exam_f>|la <exam_f>} {||previa|previa|anterior|externa}
contrast: "{|||||||con contraste|sin contraste|con contraste intravenoso|sin y con contraste|sin CIV|con gadolinio}"
problem: |
  3* {tos|tos persistente|hemoptisis|dolor torácico|disnea|pérdida de peso|fiebre|síndrome constitucional|disfonía}
  {expectoración|sibilancias|astenia|sudoración nocturna|dolor pleurítico|dorsalgia|disfagia|febrícula|infecciones de repetición|síncope|edemas|dolor abdominal}
disease: |
  3* {cáncer de pulmón|cáncer de mama|neoplasia de colon|melanoma|linfoma|sarcoidosis|EPOC|tuberculosis|neumonía}
  {carcinoma renal|cáncer de próstata|sarcoma|fibrosis pulmonar|asbestosis|insuficiencia cardíaca|artritis reumatoide|mieloma|COVID-19|cáncer de laringe}
finding: |
  3* {el derrame pleural|el nódulo|el infiltrado|el neumotórax|la condensación|la opacidad|la atelectasia|la cardiomegalia|la lesión hepática|el enfisema|la adenopatía|el engrosamiento hiliar|la fractura}
  {el ensanchamiento mediastínico|la consolidación|la bronquiectasia|el engrosamiento pleural|la fibrosis|el aplastamiento vertebral|la masa suprarrenal|el quiste renal|la dilatación aórtica|la cavitación|el patrón reticular|la asimetría mamaria}
filler: |
  {sin|no se observa|no hay} {derrame pleural|neumotórax|condensación|derrame pericárdico|afectación ósea|TEP}{| ni adenopatías}
  {silueta cardíaca normal|senos costofrénicos libres|vía aérea permeable|mediastino centrado|hilios de tamaño normal|resto sin alteraciones|cambios degenerativos dorsales|elongación aórtica}
  {enfisema centrolobulillar|cardiomegalia|atelectasia basal|ateromatosis coronaria|hernia de hiato|patrón intersticial} {leve|importante|estable|sin cambios}
  {<seen> |}{condensación|opacidad|infiltrado|<nod>} <where>{|, de probable origen infeccioso|, de aspecto inespecífico}
  {lesión hepática indeterminada|masa renal sospechosa|nódulo tiroideo|lesión ósea esclerosa|Lung-RADS {2|3|4A}|{varón|mujer} de <age> años con <problem>|fumador de <tens> paquetes-año|se administran <age> ml de contraste}
  {no se observan adenopatías mediastínicas ni hiliares|parénquima pulmonar sin consolidaciones|estructuras óseas sin lesiones agresivas|tráquea y bronquios principales permeables|signos de atrapamiento aéreo|tractos fibrosos apicales|bronquiectasias en ambas bases|esteatosis hepática|sin hallazgos patológicos agudos|{MOTIVO|datos clínicos}: {<problem>|<disease>}}
addendum: |
  5* {ADENDA|Adenda|Addendum|ADDENDUM|Adenda}{:|:|:| -|.}
  2* {ADENDA|Adenda|Anexo} {(<date>)|del <date>|<date> <clock>}:
  2* {CORRECCIÓN|Corrección|Rectificación|Nota adicional|Fe de erratas|Informe complementario|Actualización|Nota aclaratoria}:
review: "{||||tras revisar las imágenes,|en segunda lectura,|tras comentarlo en comité,|por error de transcripción,|revisado el caso,}"
idle_addendum: |
  2* ¶<addendum> {se comunican los hallazgos|hallazgos comentados|se informa por teléfono} {al médico solicitante|al servicio de urgencias|a <doctor>} {el <date>|a las <clock>|el <date> a las <clock>}{| ~ se mantiene la recomendación}
  ¶<addendum> {el informe no cambia|se corrige {la lateralidad|un error tipográfico}|el derrame es izquierdo, no derecho|el {quiste renal|nódulo tiroideo|ganglio} mide <size>, no <size>|la cirugía fue el <date>, no el <date>|la consulta será en <interval>|se cancela la biopsia}
title: |
  6* {|||||Exploración: |Estudio: |Examen: }<exam> <contrast>{||||||| de seguimiento}{||||, <date>| <date>| - <date>}
  3* {TC|TAC|Tomografía|Rx|RM|Angio-TC} {de tórax|simple de tórax|tórax|toracoabdominal} <contrast>{||||, <date>}
under_title: |
  2* {|}
  4* {INDICACIÓN|Indicación|MOTIVO|Motivo de consulta|Datos clínicos|INFORMACIÓN CLÍNICA}: {|paciente de <age> años con }{tos|disnea|dolor torácico|pérdida de peso|fiebre|hemoptisis|tabaquismo|linfoma tratado}{.|.|. Descartar {neoplasia|infección|progresión}.}
  {TÉCNICA|Técnica}: {Adquisición helicoidal.|Protocolo habitual.}
