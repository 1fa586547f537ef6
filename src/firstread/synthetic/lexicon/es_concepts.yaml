# Model-written. The fields are those of en_concepts.yaml.
cardiomegaly:
  weight: 4
  names: [cardiomegalia, cardiomegalia, "aumento {de la silueta cardíaca|del índice cardiotorácico|del tamaño cardíaco}", crecimiento cardíaco]
  phrases: ["cardiomegalia {<grado>|global|grado II|a expensas de cavidades izquierdas}", "<leve> cardiomegalia", "{silueta cardíaca|ICT|índice cardiotorácico|corazón|área cardíaca} {aumentad{o|a}|agrandad{o|a}}{| de tamaño}", "agrandamiento {cardíaco|de la silueta cardíaca}"]
  statements: ["{la |}silueta {cardíaca|cardiomediastínica|cardiopericárdica} {está|se encuentra|aparece|} {|levemente |discretamente |muy }{aumentada|agrandada|ensanchada}{| de tamaño}", "{el |}{corazón|índice cardiotorácico|ICT|tamaño cardíaco} {está|es|} {aumentado|grande|mayor de lo normal|por encima de lo normal|incrementado}", "{corazón|silueta cardíaca|ICT}{:|} {aumentado|aumentada|agrandado}{| de tamaño}"]
  normals: ["{la |}silueta {cardíaca|cardiomediastínica} <normal>", "{el |}{corazón|índice cardiotorácico|ICT|tamaño cardíaco} <normal>", "{el corazón|la silueta cardíaca} no {está|se encuentra} aumentad{o|a}{| de tamaño}"]
upper_normal_heart:
  weight: 0.6
  names: ["{índice cardiotorácico|ICT|silueta cardíaca} en {el |}límite {alto|superior} de {la |}normalidad"]
pleural_effusion:
  weight: 5
  names: [derrame pleural, derrame pleural, derrame, derrames pleurales, líquido pleural, efusión pleural]
  phrases: ["{<leve> |pequeño |mínimo |}derrame {pleural |pleural |}{<lado>|<grado>|loculado|masivo|subpulmonar|cisural|de pequeña cuantía}{| <lado>}", "{líquido|lámina de líquido} en {el espacio pleural|la cavidad pleural|la cisura} <lado>", "{hidrotórax|hemotórax|empiema} <lado>", derrames pleurales bilaterales]
  normals: ["{los |ambos |}{senos|ángulos} {costofrénicos|costodiafragmáticos} {libres|están libres|conservados|agudos}", espacios pleurales libres]
blunting:
  weight: 1.5
  names: ["{pinzamiento|borramiento|obliteración|velamiento} {del|de} {seno|ángulo} costofrénico{| <lado>}", "seno costofrénico <lado> {pinzado|borrado}"]
hydropneumothorax:
  weight: 0.3
  names: ["hidroneumotórax{| <lado>}"]
atelectasis:
  weight: 4
  names: ["atelectasia{|s}", colapso pulmonar]
  phrases: ["{pequeña |}atelectasia{|s} {|laminar |laminares |subsegmentaria |lineal |pasiva |compresiva |lobar |segmentaria }<donde>", "{colapso|atelectasia} {|parcial |completo }del <lobulo>", "{bandas|cambios|tractos} atelectásic{as|os} <donde>", componente atelectásico]
  statements: ["el <lobulo> {está|se encuentra} {colapsado|atelectasiado}"]
volume_loss:
  weight: 0.5
  names: ["pérdida de volumen{| <donde>}"]
opacity:
  weight: 4
  names: ["infiltrado{|s}", "opacidad{|es}{| pulmonares| focales}", infiltrados pulmonares, "aumento{|s} de densidad"]
  phrases: ["{tenue |}{opacidad|opacidades|infiltrado|infiltrados|aumento de densidad|radiopacidad|velamiento|opacificación} {|parcheado |mal definida |focal |difusos |heterogénea |en vidrio deslustrado |en vidrio esmerilado }<donde>"]
  normals: ["{campos pulmonares|pulmones|parénquima pulmonar} {claros|limpios|bien ventilados|sin alteraciones|de transparencia normal|bien aireados}"]
airspace_disease:
  weight: 1.5
  names: ["{patrón|infiltrado|infiltrados|opacidades|ocupación|afectación} {alveolar|alveolares|del espacio aéreo|algodonosos}{| <donde>}"]
consolidation:
  weight: 4
  names: ["{consolidación|condensación|consolidaciones|condensaciones}", "{focos|áreas|imágenes} de {condensación|consolidación}{| parenquimatosa}"]
  phrases: ["{|foco de |área de }{consolidación|condensación} {|alveolar |pulmonar |parenquimatosa |lobar }<donde>{|| con broncograma aéreo}"]
pneumonia:
  weight: 3
  names: [neumonía, neumonía, "{proceso|foco} neumónico", bronconeumonía]
  phrases: ["{neumonía|bronconeumonía|foco neumónico|proceso neumónico} {|lobar |atípica |aspirativa |multifocal |vírica }<donde>"]
infection:
  weight: 0.6
  names: ["{proceso infeccioso|sobreinfección|infección respiratoria|origen infeccioso}"]
edema:
  weight: 3
  names: ["edema {pulmonar|de pulmón|agudo de pulmón}", edema pulmonar, EAP]
  phrases: ["edema {pulmonar |}{intersticial|alveolar|perihiliar|cardiogénico|<grado>|en alas de mariposa}"]
heart_failure:
  weight: 0.6
  names: ["{insuficiencia cardíaca|fallo cardíaco|ICC|descompensación cardíaca|sobrecarga hídrica}"]
congestion:
  weight: 3
  names: ["congestión {vascular|pulmonar|hiliar|venosa|vascular pulmonar}", redistribución vascular]
  phrases: ["{<leve> |}{congestión|ingurgitación} {vascular|hiliar|venosa|perihiliar}{| pulmonar| bilateral}", "{hilios congestivos|hilios de aspecto congestivo|cefalización del flujo|hipertensión venocapilar|hipertensión venosa pulmonar}", "redistribución {vascular|del flujo}{| hacia los vértices| a campos superiores}"]
  normals: ["{vascularización pulmonar|trama vascular|hilios} <normal>"]
pneumothorax:
  weight: 3
  names: [neumotórax]
  phrases: ["{pequeño |mínimo |}neumotórax {|apical |a tensión |laminar }<lado>", "{cámara de neumotórax|aire en el espacio pleural} <lado>"]
nodule:
  weight: 4
  names: ["nódulo{|s}{| pulmonares}", "{imágenes|lesiones} nodulares", nódulo pulmonar]
  phrases: ["{un |pequeño |}nódulo {pulmonar |solitario |espiculado |}{de <medida> |}<donde>", "{múltiples|varios} {nódulos|micronódulos} {pulmonares|bilaterales|<donde>}", "{imagen|lesión} nodular {de <medida> |}<donde>"]
nodular_opacity:
  weight: 0.6
  names: ["{opacidad|densidad|aumento de densidad} {nodular|pseudonodular} <donde>"]
calcified_nodule:
  weight: 0.5
  names: ["nódulo{|s} calcificado{|s}{| <donde>}"]
mass:
  weight: 0.5
  names: ["masa{| pulmonar|s}{| <donde>}"]
granuloma:
  weight: 3
  names: ["granuloma{|s}{| calcificado| calcificados}"]
  phrases: ["{pequeño |}granuloma{|s} {calcificado |calcificados |cálcico |residual |}{de <medida> |}<donde>", "{secuelas de |}enfermedad granulomatosa{| antigua| previa}"]
emphysema:
  weight: 2.5
  names: ["enfisema{| pulmonar}", cambios enfisematosos]
  phrases: ["{signos de |}enfisema {pulmonar|bulloso|centrolobulillar|<grado>|<donde>}", "{tórax|pulmones} enfisematoso{|s}", "bullas {enfisematosas|de enfisema} <donde>"]
copd:
  weight: 1.5
  names: ["{signos |signos radiológicos |cambios }de EPOC", EPOC, "{enfermedad pulmonar obstructiva|broncopatía obstructiva} crónica"]
hyperinflation:
  names: ["{hiperinsuflación{| pulmonar}|atrapamiento aéreo|aplanamiento diafragmático|pulmones hiperinsuflados}"]
scarring:
  weight: 3.5
  names: ["{cicatrices|cicatriz|tractos fibrosos|cambios cicatriciales|lesiones fibróticas}"]
  phrases: ["{tracto|tractos|banda|bandas|cambios|lesiones|estrías} {fibroso|fibrosos|fibróticos|cicatriciales|fibrocicatriciales|fibrorretráctiles|fibrosas residuales} <donde>", "{cicatriz|cicatrices|secuelas fibróticas|fibrosis residual} <donde>"]
fibrosis:
  names: ["fibrosis{| pulmonar}{| <donde>}"]
interstitial:
  weight: 3
  names: ["{patrón|afectación|enfermedad} intersticial"]
  phrases: ["{patrón|afectación|engrosamiento|refuerzo} {intersticial|reticular|reticulonodular|retículo-intersticial|intersticial reticular} {difuso|bilateral|<donde>}", "{aumento de la trama intersticial|neumopatía intersticial|EPID|líneas B de Kerley}"]
interstitial_opacity:
  names: ["{infiltrado|infiltrados|opacidades} {intersticial|intersticiales|reticulares|intersticio-alveolar}{| <donde>}"]
tortuous_aorta:
  weight: 3
  names: ["elongación {aórtica|de la aorta}", tortuosidad aórtica]
  phrases: ["aorta {torácica |descendente |}{elongada|elongada|tortuosa|desenrollada|desplegada}", "{<leve> |}{elongación|tortuosidad} {aórtica|de aorta torácica|de la aorta descendente}"]
  statements: ["la aorta {está|es|se muestra} {elongada|tortuosa}"]
  normals: ["{la |}aorta {<normal>|de calibre y trayecto normales}"]
aortic_calcification:
  weight: 3
  names: ["ateromatosis{| aórtica}", "calcificación{| de la pared} aórtica", aterosclerosis aórtica]
  phrases: ["{calcificación|calcificaciones|placas de ateroma|placas calcificadas|ateromatosis|ateromatosis calcificada|ateroesclerosis} {del|en el} {cayado|botón|arco} aórtico", "{aorta|cayado aórtico|botón aórtico} {calcificad{o|a}|ateromatos{o|a}}", "{aortoesclerosis|ateromatosis aórtica calcificada|calcificaciones ateromatosas en la aorta}"]
tortuous_calcified_aorta:
  weight: 1.3
  names: ["aorta {elongada|tortuosa} y {calcificada|ateromatosa}", "{elongación y {ateromatosis|calcificación}|ateromatosis y elongación} {aórtica|de la aorta}"]
hiatal_hernia:
  weight: 3
  names: ["hernia {de hiato|hiatal}"]
  phrases: ["{pequeña |gran |voluminosa |}hernia {de hiato|hiatal|del hiato esofágico|paraesofágica}{|| por deslizamiento| con nivel hidroaéreo| retrocardíaca}"]
scoliosis:
  weight: 3
  names: [escoliosis]
  phrases: ["{<leve> |}{escoliosis|escoliosis|cifoescoliosis|dextroescoliosis|levoescoliosis|actitud escoliótica|curva escoliótica} {dorsal|dorsolumbar|torácica|}{|| de convexidad derecha| de convexidad izquierda}", desviación lateral de la columna]
fracture:
  weight: 4
  names: ["fractura{|s}{| costales}", "{líneas|trazos} de fractura"]
  phrases: ["{fractura|fracturas} {costal|costales|de clavícula|del húmero|vertebral|del {quinto|7º} arco costal|esternal} {|antigua |antiguas |consolidada |desplazada |aguda }{|<lado>}", "{trazo|línea} de fractura {no desplazada |desplazada |}en {el |}{cuarto|sexto|noveno} arco costal <lado>", "callo{|s} de fractura{| costal| en arcos costales}{| <lado>}", "fractura{-| por | }{aplastamiento|acuñamiento|compresión} {vertebral|de D{7|12}|de L1}"]
  normals: ["{estructuras óseas|parrilla costal|marco óseo} {íntegras|sin alteraciones|conservado}"]
bone_deformity:
  weight: 0.6
  names: ["{acuñamiento|aplastamiento} {vertebral|anterior de cuerpo vertebral dorsal|de D8}"]
device:
  weight: 6
  names: [<dispositivo>]
  phrases: ["{portador de |portadora de |}<dispositivo>{|| <lado>| normoposicionado| bien colocado}", "<via> con {punta|extremo|extremo distal} en {vena cava superior|aurícula derecha|estómago|cámara gástrica|VCS|tráquea}", "colocación de <dispositivo>"]
  statements: ["{el |la }<via> {termina|se proyecta|se sitúa} {en vena cava superior|a <medida> de la carina|en el estómago}", "se ha colocado <dispositivo>"]
sternal_wires:
  names: ["{cerclajes|suturas|alambres|grapas|clips} {de esternotomía{| media}|esternales}"]
surgery:
  weight: 0.6
  names: ["{cambios por |}esternotomía{| media}"]
other:
  weight: 17
  names:
    - "{alteraciones|hallazgos|lesiones|patología} {significativas|relevantes|patológicos|agudas|pleuroparenquimatosas|óseas|de evolución aguda|de significación patológica}"
    - "{adenopatías|neumoperitoneo|neumomediastino|ensanchamiento mediastínico|cavitación|tuberculosis|metástasis|bronquiectasias|desviación traqueal|cuerpo extraño}"
  phrases:
    - "{cambios degenerativos|signos degenerativos|espondilosis|espondiloartrosis|osteofitos|osteopenia|cifosis|hipercifosis|artrosis} {dorsal|en columna dorsal|vertebrales|en hombros}"
    - "{enfisema {subcutáneo|de partes blandas}|derrame {pericárdico|articular}|edema {de partes blandas|subcutáneo}|nódulo {tiroideo|mamario|cutáneo}|hernia {umbilical|de Morgagni|de Bochdalek|discal}}"
    - "{calcificación|calcificaciones} {del anillo mitral|de cartílagos costales|pleurales|de la válvula aórtica|mamarias|traqueobronquiales}"
    - "{engrosamiento {pleural|pleural apical|cisural|peribronquial}|casquete apical|paquipleuritis|placas pleurales}{| <lado>}"
    - "{elevación|eventración|lobulación} {del hemidiafragma|diafragmática} <lado>"
    - "<neutro>"
    - "{bocio{| endotorácico}|hilios prominentes|lóbulo de la ácigos|pectus excavatum|costilla cervical|sombra del pezón|grasa epicárdica|mastectomía|escasa inspiración|cambios crónicos|cambios postquirúrgicos|aumento del tiroides|hepatomegalia|colelitiasis|ginecomastia}"
  statements:
    - "{mediastino|tráquea|hilios pulmonares|partes blandas|diafragmas|resto del estudio|abdomen superior|caja torácica} {<normal>|centrado|sin hallazgos}"
    - "{radiografía|Rx|estudio} de tórax {PA y lateral|portátil|AP en decúbito|en dos proyecciones}"
    - "se compara con {estudio|radiografía} {previo|anterior}{| del 3/4/2021| de hace un año}"
    - "se {recomienda|sugiere|aconseja} {control evolutivo|TC de tórax|correlación clínica|valorar con la clínica}{| en 6 semanas| tras tratamiento}"
    - "{sin cambios{| respecto al previo| significativos}|estudio normal|placa rotada|poco inspirada|nada que reseñar|informe validado|dentro de la normalidad}"
    - "<anatomia>{| y <anatomia>} {<normal>|sin hallazgos|bien definido|no valorable}"
    - "<neutro>{ y| con| de| por| tras|} <neutro>{| en <anatomia>}"
    - "{paciente|varón|mujer} de {45|67|82} años con {tos|disnea|fiebre|dolor torácico}"
