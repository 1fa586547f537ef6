# Model-written groups of terms that bear on a device's MRI safety status in the same way.
# The model has one feature for each group, so a term gets weight even if no training record has it.
# A term is one word, and also matches its plural in "s".
metal: >-
  titanium ti tan nitinol niti cobalt cocr cocrmo cochr chrome chromium tantalum platinum iridium
  gold tungsten elgiloy alloy metal metallic stainless steel ss sst aluminum copper nickel
  wire wired braided radiopaque marker
polymer: >-
  silicone peek pekk pmma acrylic ptfe eptfe polyester polypropylene polyethylene uhmwpe
  polyurethane pvc nylon polyamide latex nitrile vinyl rubber plastic polymer polymeric elastomer
  fluoroplastic polysulfone polycarbonate resin foam hydrogel gel cotton silk fabric textile felt
  knitted woven nonwoven monofilament hydrophobic
resorbable: >-
  absorbable resorbable bioabsorbable bioresorbable biodegradable biocomposite pla plla pldla plga
  pga pdo polydioxanone polyglycolic polyglactin polylactide poliglecaprone gut
biologic: >-
  collagen bovine porcine equine ovine pericardium allograft xenograft demineralized dbm acellular
  dermis matrix gelatin fibrin thrombin hyaluronic hyaluronate hyaluronan cellulose chitosan alginate
  tcp hydroxyapatite calcium phosphate sulfate bioactive bioglass putty paste granule powder
  particulate filler sealant adhesive hemostat solution liquid cement membrane sponge
soft_good: >-
  suture mesh patch sheet strip dressing gauze bandage tape sling lens iol tubing bag pouch drape
  glove garment cushion cover pledget barrier wrap film
passive_implant: >-
  stent endoprosthesis endograft occluder coil clip valve annuloplasty screw plate nail rod staple
  cage interbody spacer stem shell cup liner head tray baseplate insert glenoid glenosphere humeral
  femoral tibial acetabular patella patellar talar augment abutment fixture washer hook crosslink
  pedicle polyaxial arthroplasty fusion port fiducial seed implant prosthesis
active_implant: >-
  pacemaker icd crt ipg neurostimulator lead implantable implanted cochlear
electronic: >-
  electric electrical electronic powered power battery batteries rechargeable charger charging
  cable cord volt vac vdc hz watt mains ac dc usb bluetooth wireless wifi digital led lcd display
  screen touchscreen monitor console controller programmer transmitter receiver remote processor
  module computer tablet software printer camera video laser motor motorized generator pump
  compressor heater heated warmer analyzer recorder meter sensor transducer probe electrode
  amplifier alarm machine workstation unit ventilator defibrillator aed concentrator handpiece
  footswitch switch antenna telemetry external wearable pcb
instrument: >-
  instrument tool driver screwdriver wrench drill bit reamer tap awl rasp broach saw blade bur
  knife scalpel scissors forceps clamp plier cutter bender retractor elevator curette rongeur
  osteotome mallet impactor inserter extractor holder handle gauge trial sizer template stylet
  guidewire trocar needle tunneler tunneling obturator mandrel reusable cart stand bracket mount
magnet: >-
  magnet magnetic magnetically ferromagnetic ferrous iron electromagnetic
