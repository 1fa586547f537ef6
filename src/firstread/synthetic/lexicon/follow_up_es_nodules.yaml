# Model-written. The notation is described in follow_up_shared.yaml.
when: "{el <prior>|en el estudio previo|en la TC anterior|en <study> del <prior>|previamente|anteriormente|en el control anterior|⟦1<ago>⟧|en ⟦1<year>⟧}"
was: |
  4* , <formerly> <size>
  4* (<formerly> <size>)
  2* , {frente a|respecto a los|en comparación con|vs.|contra} <size> {<when>|<when>|previos}
  {(<size> <when>)|, que medía <size> <when>}
  2* ~ {medía <size> <when>|<when> {medía|era de} <size>}
  , {con un {aumento|crecimiento|descenso} de <gap>|<gap> {más|menos} que <when>}
tail: |
  9* {}
  5* <was>
  2* , {estable|sin cambios|de aspecto benigno|de nueva aparición|sospechoso de malignidad|inespecífico|ya conocido|no visible previamente}
  2* , {estable|sin cambios} {desde el <prior>|desde hace <period>|respecto a <study> del <prior>|durante <period>}
  2* , {|situado }a <gap> de {la pleura|la carina|la cisura|el hilio|la pared torácica}
  {, con pared de <gap> de grosor|, en cortes de <slice>|, y <thing> de <size>|, por debajo del umbral de <limit>}
thing: |
  4* nódulo {tiroideo|tiroideo <side>|tiroideo hipodenso|suprarrenal|suprarrenal <side>|adrenal|mamario|subcutáneo|cutáneo|hepático|esplénico|renal}
  2* {adenopatía {mediastínica|subcarinal|hiliar <sida>|paratraqueal|axilar}|ganglio {prevascular|subcarinal|hiliar|paratraqueal <side>|calcificado}}
  2* {quiste {renal|hepático|pulmonar|pancreático}|lesión hepática|adenoma suprarrenal|litiasis biliar|hemangioma|masa {renal|mediastínica|mamaria}|metástasis hepática|bulla <where>|derrame {pleural|pericárdico}|neumotórax apical|granuloma esplénico|islote óseo}
  3* {nódulo|nódulo sólido|nódulo hipodenso|lesión nodular|imagen nodular} <elsewhere>
elsewhere: "en {el lóbulo tiroideo <side>|el lóbulo <side> del tiroides|el istmo tiroideo|la glándula suprarrenal <sida>|la mama <sida>|el hígado|el lóbulo hepático <side>|el bazo|el polo superior del riñón <side>|el tejido subcutáneo|LTD|LTI}"
nodule: |
  6* {<seen>|<seen>|} <a_nod> de <about> <now> <axis> <where> <img> <tail>
  4* {<seen>|} <a_nod> <where>{,|} {de|de|que mide|midiendo} <about> <now> <axis> <img> <tail>
  4* <the_nod> {||ya conocido|descrito previamente} <img> {||<today>} <measures> <now> <axis> <tail>
  2* <where> <seen> <a_nod> de <now> <tail>
  2* {<lobe>: <nod>|<located>|nódulo <few>, <lobe>}{:|,| -} <now> <tail>
  {<located> (<now>{|, antes <size>})|{pulmones|parénquima pulmonar|PULMÓN}: <nod> de <now> <tail>|pulmones sin alteraciones {salvo|excepto} <a_nod> de <now>}
  4* <the_nod> {ha crecido|ha aumentado|ha disminuido|ha pasado|pasa|se ha reducido|aumentó|creció|disminuyó de tamaño} de {<size>|<size>|<whole>} {|||<when>} a <now>
  {crecimiento|aumento de tamaño|disminución|reducción} de <the_nod>{,|} {de <size> a <now>|que <today> mide <now> <was>|hasta <now> <was>}
  <the_nod> ha {crecido|aumentado|disminuido} <gap>{ y {mide|alcanza} <now>|, hasta los <now>| desde el estudio previo}
  3* {<the_nod>{, que medía <size> <when>,| (<formerly> <size>)|, antes de <size>,}|el nódulo de <size> descrito <where>} {mide <today>|<today> mide|es ahora de|alcanza hoy} <now>
  3* {<when>, <the_nod> medía <size>|<the_nod> medía <size> <when>|el estudio previo mostraba <a_nod> de <size> <where>}{ ~| ~|;| y} {<today> {mide|es de|alcanza}|ha crecido hasta|se ha reducido a} <now>
  4* {<seen> <a_nod> <where>|<the_nod> <sign>} <img> ~ {||<today>|la lesión|este} <measures> <now> <axis> <tail>
  {<located>|<the_nod> <sign>}{ ~|;} {{tamaño|diámetro|tamaño actual}: <now>{|; previo: <size>}|{previo|tamaño anterior}: <size>; actual: <now>}
  2* {{estabilidad de|sin cambios en|persiste|no ha variado} el <nod> de <now> <where>|<the_nod> {se mantiene en|sigue midiendo|permanece estable en|continúa en} <now>|↑el <nod> de <now> {descrito|visto} previamente {persiste|no ha cambiado|no se ha resuelto}}
  3* {↑|}{múltiples|varios|algunos|incontables|se observan} <nods>{, el mayor de|, el mayor <where>, de| de hasta|, el de mayor tamaño mide| ~ el mayor mide| ~ el dominante, <where>, alcanza} <now> <tail>
  2* {↑dos <nods> de <now> y <now> {|<where>|(antes <size> y <size>)}|<nods>: {uno de |}<now> <where> y {otro de |}<now> <where>|↑<nods> de entre <now> y <now>}
  nódulo {subsólido|parcialmente sólido|mixto} de <now> <where> con componente sólido de <now> <tail>
  2* el <nod> de <size> <where> {se ha resuelto|ha desaparecido|ya no se observa|fue resecado}{ ~|, pero|;} {aparece|<seen>} {un nuevo nódulo|otro} de <now> <where>
  2* {<thing> de <size> y <located> de <now>|<located> de <now> y <thing> de <size>|a <gap> de la pleura <seen> <a_nod> de <now>}
  {INDICACIÓN|motivo|datos clínicos}: {control de |}nódulo pulmonar de <size> ~ {HALLAZGOS: |}el nódulo mide {ahora |}<now>
  3* ↑{{|persiste|nuevo|único} <nod> de <now>|el nódulo {pulmonar |}{mide|mide ahora|se mantiene en} <now>} <img> <tail>
  {<the_nod>, <today> de <now>, medía <size> <when>|con <now>, <the_nod> es {la lesión dominante|de aspecto benigno}|de <size> <when>, <the_nod> ha pasado a <now>}
  <the_nod> es {mayor|menor|algo más grande}{:|,} <now> {frente a|contra|vs} <size> {|<when>}
  2* {otro|un segundo|un nuevo} <nod> {<where> {mide|de} <now>|de <now> <where>} <tail>
  2* {<seen> <thing> de <size>|el tiroides contiene un nódulo de <size>} ~ {en el pulmón,|en el parénquima pulmonar,|<where>} <seen> <a_nod> de <now>
  <the_nod>, {situado |}a <gap> de la {pleura|carina|cisura}, <measures> <now>
  {<seen> <a_nod> <where>|<located>}{, con un diámetro de|, cuyo eje mayor es de|, con medidas de|, con tamaño de|, de tamaño aproximado} <now> <tail>
  {el nódulo de <now> <where> {no alcanza|supera} el umbral de <limit>|<the_nod> mide <now> de eje mayor y <now> de eje menor|masa cavitada de <now> <where>, con pared de <gap>}
  de los dos nódulos, el de <size> {ha desaparecido|se resecó} y el {otro|situado <where>} {mide|sigue en} <now>
  {no hay nódulos nuevos|sin otros nódulos mayores de <limit>}{;| ~} {persiste el|estable el} <nod> de <now> <where>
  {algunos|varios|dos} <nods> de <now> {<where>|en ambos pulmones|sin cambios}
  <lobe>: <nod>, {<size> →|antes <size>, ahora|previo <size>, actual} <now>
other_size: |
  6* {<seen>|<seen>||como hallazgo incidental,} <thing> {de|de|que mide} <about> <size> {||<axis>|de eje corto} <img> {||<was>|, sin cambios}
  <thing>, que ha {crecido|pasado|disminuido} de <size> a <size>
  3* <seen> <thing> ~ {|<today>|la lesión} <measures> <size> {|<was>}
  <thing> que medía <size> <when> ~ <today> mide <size>
  2* {{el tiroides|la glándula tiroides|la suprarrenal <sida>|el hígado|la mama <sida>} {presenta|muestra|contiene}|{tiroides|suprarrenales|hígado|cuello|mamas}:} {un nódulo de <size>|un nódulo sólido de <size>|varios nódulos de hasta <size>|un nódulo ~ mide <size>}
  2* {<seen> un |}nódulo {|sólido|calcificado|hipodenso} de <size> <elsewhere>
  {bocio multinodular|adenopatías mediastínicas|nódulos tiroideos|lesiones hepáticas}{,| ~} {el|la} mayor {de|mide} <size>
  2* {aorta ascendente|la arteria pulmonar|el tronco pulmonar|el colédoco|el bazo|derrame pleural|engrosamiento pleural|cámara de neumotórax} {de|mide|alcanza} <size> {|de diámetro|de espesor|<was>}
  {{tubo endotraqueal|extremo del catéter} a <gap> de la carina|{TÉCNICA: |}{cortes|reconstrucciones} de <slice>{| de grosor}|sin adenopatías {mayores de|superiores a} {<limit>|<limit>|<gap>}}
  2* {{según Fleischner, |}los nódulos {menores de|inferiores a|mayores de|de menos de|<} <limit> {suelen ser benignos|tienen bajo riesgo|pueden pasar inadvertidos|no se detallan}|si {el nódulo |}{supera|alcanza|crece más de|llegara a} <size>, {valorar biopsia|se planteará cirugía}}
  2* el nódulo {tiroideo|suprarrenal|mamario|hepático|<elsewhere>} {mide|mide <today>|ha crecido hasta|se mantiene en|pasa de <size> a} <size> {|<was>}
  {tiroides {heterogéneo|aumentado de tamaño}|bocio} ~ el nódulo {dominante|del lóbulo <side>|del istmo} mide <size>
no_nodule: |
  3* {no se {observan|identifican|aprecian}|sin|no hay|ausencia de} nódulos {|pulmonares|sospechosos} {mayores de|de más de|superiores a|>|que superen los} {<limit>|<limit>|<gap>}⊘0
  4* el <nod> de <size> {|descrito|visto previamente} <where> {se ha resuelto|ha desaparecido|ya no se {observa|identifica|visualiza}|fue resecado|ha sido extirpado|no se reconoce hoy}
  2* {resolución {completa |}del|desaparición del|resección del|ya no se observa el|lobectomía por} <nod> de <size> <where>
  2* {<when> {había|se describía|se observaba} <a_nod> de <size> <where>|<the_nod> medía <size> <when>}{ ~|;|, pero} {se ha resuelto|hoy no se identifica|ya no es visible|se resecó}
  2* {INDICACIÓN|motivo de consulta|datos clínicos|antecedentes}: {|control de|sospecha de} <nod> de <size> {|en estudio externo} {|~ no se observan nódulos⊘0}
  el {supuesto|dudoso} nódulo de <size> corresponde a {la sombra del pezón|un vaso|un islote óseo|un artefacto}
  {no se {confirma|reproduce|identifica} el nódulo de <size> {descrito en la radiografía|referido en la solicitud|<where>}|ningún nódulo {supera|alcanza} {los |}<limit>⊘0}
size_addendum: |
  5* {<nod> de <size1> <where>|<the_nod> mide <size1>} {||<was>} ¶<addendum> <review> {el nódulo {mide|mide en realidad|es de} ⟦0<size2>⟧{||, no <size1>| y no <size1>| en lugar de <size1>}|{la medida correcta|el tamaño correcto} es {de |}⟦0<size2>⟧|donde dice <size1> debe decir ⟦0<size2>⟧|el nódulo no mide <size1> sino ⟦0<size2>⟧}⊘0
  <nod> de <size1> <where> ¶<addendum> <review> el nódulo {descrito |de <size1> |}{corresponde a un vaso|es un artefacto|es la sombra del pezón|se informó por error}⊘0
  {sin nódulos pulmonares|<located> de <now>} ¶<addendum> <review> <seen> {además |}<a_nod> de <now> <where>
  <the_nod> mide <now>, antes <size1> ¶<addendum> la medida previa era de <size2>{|, no <size1>}
  2* <nod> de <size1> <where> ¶<addendum> {se corrige {la medida|el tamaño} del nódulo{:| a| de <size1> a}|la medida de <size1> es errónea ~ mide|medido de nuevo, el nódulo es de} ⟦0<size2>⟧⊘0
