# Model-written and model-labelled training records for the task `device-mri-safety`.
# Each key is a product type in the registry's style. Under it, each status has descriptions that
# are separated by semicolons. A status is what labelling typically declares for such a device.
# No record describes a real product, and no clinician checked them. This is not safety guidance.

# Orthopaedic implants
Prosthesis, hip, semi-constrained, metal/polymer, porous uncemented:
  conditional: Femoral stem, standard offset, size 12, 12/14 taper; Acetabular shell, cluster hole, 54 mm; CoCr femoral head 36mm +4; HIP STEM HA COATED COLLARED SZ 3
  safe: All-polyethylene liner without marker, crosslinked UHMWPE
Prosthesis, hip, semi-constrained, metal/ceramic/polymer, cemented or non-porous, uncemented:
  conditional: Ceramic head with titanium sleeve, 32 mm; Polished cemented stem; Dual mobility cup and insert; Neutral liner 36 x 52
Prosthesis, hip, hemi-, femoral, metal:
  conditional: Bipolar head 47 mm; Unipolar endoprosthesis; Modular revision body
Prosthesis, knee, patellofemorotibial, semi-constrained, cemented, polymer/metal/polymer:
  conditional: Posterior stabilized femoral component, right, size 5; Tibial tray, keeled; TIBIAL INSERT CR SZ 4 11MM; Domed patella 35 mm; Stem extension and augment block
Prosthesis, knee, femorotibial, non-constrained, cemented, metal/polymer:
  conditional: Unicompartmental femur, left medial; Uni tibial baseplate
Prosthesis, shoulder, semi-constrained, metal/polymer cemented:
  conditional: Humeral stem 9 mm; Pegged glenoid, medium; Reverse glenosphere 38 mm and baseplate; Humeral head, eccentric
Prosthesis, elbow, hemi-, radial, polymer:
  conditional: Radial head 22 mm with press-fit stem
Prosthesis, ankle, semi-constrained, cemented, metal/polymer:
  conditional: Talar dome size 2; Total ankle tibial component
Prosthesis, finger, constrained, polymer:
  safe: Silicone MCP joint implant size 30; Flexible hinge spacer, silicone elastomer
Prosthesis, toe, hemi-, phalangeal:
  conditional: Cobalt chrome great toe implant; Metatarsal resurfacing component
Plate, fixation, bone:
  conditional: 3.5 mm locking compression plate, 8 holes; Volar distal radius plate, narrow, left; Ti clavicle plate; PLT LAT FIBULA 6H SS; Mandible reconstruction plate; Rib fixation plate
  safe: Resorbable PLGA mesh plate 50 x 50 mm
  unsafe: Plate bending iron, reusable
Screw, fixation, bone:
  conditional: Cortical screw, self-tapping, 3.5 x 28 mm; Headless compression screw, titanium; 4.0 CANN SCREW PT 40MM; Locking screw, stainless steel 316L
  safe: Bioabsorbable interference screw 8 x 25 mm, PLLA; Biocomposite tenodesis screw; PEEK interference screw
Rod, fixation, intramedullary and accessories:
  conditional: Tibial nail 10 x 340 mm; Trochanteric nail 130 degree with lag screw; End cap, titanium
  unsafe: Motorized lengthening nail with internal magnet; Targeting jig and drill sleeve
Pin, fixation, smooth:
  conditional: Kirschner wire 1.6 mm, trocar tip; Hammertoe implant, nitinol
  safe: Absorbable polydioxanone pin; Cortical allograft pin
Staple, fixation, bone:
  conditional: Nitinol compression staple 15 x 12 mm; Ligament staple with spikes
Cerclage, fixation:
  conditional: Cobalt chrome cable with crimp; Sternal wire, stainless steel
  safe: Polymer cerclage tape
Appliance, fixation, nail/blade/plate combination, multiple component:
  conditional: External fixator clamp, non-magnetic; Half pin 5 mm and carbon fiber bar; Compression hip screw side plate
  unsafe: Circular fixator ring and telescopic steel strut
Fastener, fixation, nondegradable, soft tissue:
  conditional: Titanium suture anchor 5.0 mm with two sutures; Cortical fixation button with adjustable loop
  safe: Knotless PEEK anchor 4.5 mm; All-suture soft anchor 1.8 mm; Meniscal repair implant, polymer
Fastener, fixation, biodegradable, soft tissue:
  safe: Bioresorbable anchor with UHMWPE suture; PLA/TCP composite anchor 5.5; Absorbable tack
Bone cement:
  safe: Radiopaque PMMA cement 40 g; High viscosity cement with gentamicin; Vertebroplasty cement powder and liquid
Filler, bone void, calcium compound:
  safe: Beta-tricalcium phosphate granules 10 cc; Injectable calcium phosphate paste; Collagen and hydroxyapatite strip; Bioactive glass putty; Calcium sulfate pellets
Filler, bone void, osteoinduction (w/o human growth factor):
  safe: Demineralized bone matrix putty 5 cc; DBM gel in syringe; Cancellous allograft chips
Prosthesis, tendon, passive:
  safe: Silicone tendon spacer; Woven polyester ligament
Orthopedic manual surgical instrument:
  unsafe: Hex driver, quick connect; Acetabular reamer 50 mm; Femoral impactor; Drill bit 2.5 mm; Depth gauge; Torque limiting handle; Trial sizer, stainless; Broach and mallet
Instrument, surgical, orthopedic, AC-powered motor and accessory/attachment:
  unsafe: Sagittal saw handpiece; Battery powered drill; Shaver console with footswitch
Prosthesis, hip, semi-constrained, uncemented, metal / polymer, non-porous, calcium phosphate:
  conditional: Cementless tapered wedge stem, high offset, plasma sprayed; CUP PRESS FIT MULTIHOLE OD 58; Cancellous dome screw 6.5 x 30; Modular neck, varus; Highly crosslinked vitamin E liner, hooded
Prosthesis, hip, constrained, cemented or uncemented, metal/polymer:
  conditional: Constrained liner with locking ring; Reconstruction cage; Resurfacing head
Prosthesis, knee, femorotibial, constrained, cemented, metal/polymer:
  conditional: Rotating hinge femur; FEM COMP PS LT SZ 6 NONPOROUS; Metaphyseal sleeve and cone; Articular surface, ultracongruent bearing 12 mm; Distal femoral segment
Prosthesis, wrist, 3 part metal-plastic-metal articulation, semi-constrained:
  conditional: Carpal plate and radial stem; Ulnar head implant; Pyrocarbon joint implant
Prosthesis, subtalar, arthroereisis:
  conditional: Conical subtalar implant 9 mm; Porous titanium osteotomy wedge
Washer, bolt nut:
  conditional: Spiked washer 13 mm; Fixation post and nut; Syndesmosis button implant
Screw, fixation, intraosseous:
  conditional: Self-drilling maxillofacial screw 2.0 x 6 mm; Emergency screw; L-shaped miniplate, 4 hole; Intermaxillary fixation screw
Joint, temporomandibular, implant:
  conditional: Mandibular condyle and fossa components; Internal mandibular distractor
Cement obturator:
  safe: Polyethylene cement restrictor; PMMA distal centralizer; Resorbable bone plug
Scaffold, partial medial meniscal defects, resorbable:
  safe: Collagen meniscus implant; Osteochondral scaffold plug; Synthetic cartilage hydrogel implant; Rotator cuff augmentation patch
Arthroscope:
  unsafe: Arthroscope 4 mm with sheath; Shaver blade and burr; Suture passer; Fluid management pump; Radiofrequency wand; Anchor punch and tap
Template:
  unsafe: Resection guide and cutting block; Alignment rod; Rasp, curette and osteotome; Implant inserter and extractor
  safe: Patient matched nylon guide and bone model

# Spine and skull
Orthosis, spinal pedicle fixation:
  conditional: Polyaxial pedicle screw 6.5 x 45 mm; Pre-bent rod 5.5 x 80 mm, Ti alloy; Set screw; Cross connector; Laminar hook; MULTI AXIAL SCREW 7.5X50 COCR
  unsafe: Rod reducer instrument
Intervertebral fusion device with bone graft, lumbar:
  conditional: PEEK TLIF cage with tantalum markers; Expandable titanium interbody; Lateral spacer 18 x 50 x 10 mm
  safe: All-polymer PEEK spacer; Machined allograft spacer
Intervertebral fusion device with integrated fixation, cervical:
  conditional: Stand-alone cervical cage with screws; Zero profile implant, lordotic, 7 mm
Appliance, fixation, spinal intervertebral body:
  conditional: Anterior cervical plate, two level; Variable angle screw 4.0 x 14
Prosthesis, intervertebral disc:
  conditional: Artificial cervical disc 15 x 6 mm; Lumbar disc endplate and core
Prosthesis, spinous process spacer/plate:
  conditional: Interspinous spacer 12 mm; Interlaminar stabilization implant
Sacroiliac joint fixation:
  conditional: Triangular porous titanium implant
Plate, cranioplasty, preformed, alterable:
  conditional: Titanium mesh 100 x 100 mm; Burr hole cover; Cranial flap clamp
Plate, cranioplasty, preformed, non-alterable:
  safe: Patient specific PEEK cranial implant; Porous polyethylene cranial implant
Tong, skull for traction:
  conditional: Halo ring and vest, graphite with titanium pins
  unsafe: Stainless steel traction tongs
Holder, head, neurosurgical (skull clamp):
  conditional: Radiolucent skull clamp with titanium pins
  unsafe: Steel skull clamp and base unit
Appliance, fixation, spinal interlaminal:
  conditional: Occipital plate; Posterior cervical lateral mass screw; Laminoplasty plate; Sublaminar band with titanium clamp; Offset connector
Spinal vertebral body replacement device:
  conditional: Expandable corpectomy cage; Titanium mesh cage with endcaps
Methyl methacrylate for cranioplasty:
  safe: Cranioplasty resin kit; Hydroxyapatite cranial cement; Polymer burr hole plug
Drills, burrs, trephines & accessories (compound, powered):
  unsafe: Cranial perforator; High speed pneumatic drill; Ultrasonic aspirator handpiece

# Cardiac and vascular implants
Stent, coronary:
  conditional: Cobalt chromium coronary stent system 3.0 x 18 mm; Bare metal stent, rapid exchange
Coronary drug-eluting stent:
  conditional: Everolimus-eluting platinum chromium stent system; Sirolimus eluting stent 2.75 mm x 23 mm OTW
Stent, superficial femoral artery:
  conditional: Self-expanding nitinol stent system 6 x 120 mm; Vascular stent with delivery catheter
Stent, iliac:
  conditional: Balloon expandable covered stent; Premounted peripheral stent 8 x 37 mm
Stent, carotid:
  conditional: Tapered carotid stent 8-6 x 40 mm
System, endovascular graft, aortic aneurysm treatment:
  conditional: Bifurcated stent graft main body; Iliac limb extension; Thoracic endoprosthesis 34 x 150 mm; Aortic cuff
Prosthesis, vascular graft, of 6mm and greater diameter:
  safe: Knitted polyester graft, gelatin sealed, bifurcated; ePTFE vascular graft, thin wall, 6 mm x 40 cm; Woven double velour graft; Bovine carotid artery graft
Patch, pledget and intracardiac, PETP, PTFE, polypropylene:
  safe: PTFE felt pledgets; Bovine pericardial patch 4 x 6 cm; Cardiovascular patch, knitted
Heart-valve, mechanical:
  conditional: Bileaflet mitral valve 27 mm, pyrolytic carbon; Aortic valved conduit; Rotatable mechanical valve, standard cuff
Heart-valve, non-allograft tissue:
  conditional: Stented pericardial aortic bioprosthesis 23 mm; Porcine mitral valve with wireform
  safe: Stentless porcine aortic root
Aortic valve, prosthesis, percutaneously delivered:
  conditional: Transcatheter heart valve 26 mm; Self-expanding valve with nitinol frame
Ring, annuloplasty:
  conditional: Semi-rigid mitral ring 30 mm; Rigid tricuspid ring with titanium core
  safe: Flexible polyester and silicone band
Transcatheter septal occluder:
  conditional: Atrial septal defect occluder 18 mm; PFO closure device; Left atrial appendage closure implant; Duct occluder
Filter, intravascular, cardiovascular:
  conditional: Retrievable vena cava filter, femoral; IVC filter set, jugular approach
Device, neurovascular embolization:
  conditional: Detachable platinum coil 4 mm x 8 cm; 3D framing coil, soft; Flow diverter; Liquid embolic with tantalum powder
  unsafe: Battery operated coil detachment controller
Device, vascular, for promoting embolization:
  conditional: Fibered pushable coil; Vascular plug 8 mm
  safe: Embolic microspheres 300-500 um in syringe; PVA foam particles; Drug eluting hydrogel beads
Clip, aneurysm:
  conditional: Permanent titanium clip, curved, 7 mm; Fenestrated cobalt alloy clip
  unsafe: Clip applier forceps
Device, hemostasis, vascular:
  safe: Bioabsorbable collagen plug closure device 6F; Extravascular PEG sealant; Radial compression band
  conditional: Nitinol clip closure system
Clip, implantable:
  conditional: Titanium ligating clips, medium; Endoscopic clip applier with 20 titanium clips; Atrial appendage exclusion clip
  safe: Polymer locking ligation clip; Absorbable clip cartridge
Staple, implantable:
  conditional: Linear cutter reload 60 mm; Circular stapler with titanium staples; Helical titanium tack fixation device
  safe: Absorbable subcuticular staples; Staple line reinforcement strip
Stent, renal:
  conditional: Stainless steel balloon-expandable stent 6 x 18 mm; Venous self-expanding stent; Drug-eluting peripheral stent; Intracranial stent
Stent, coronary, absorbable:
  conditional: Bioresorbable vascular scaffold with platinum markers
Shunt, portosystemic, endoprosthesis:
  conditional: Covered TIPS endoprosthesis 10 mm; Endovascular anchor system
Prosthesis, vascular graft, of less than 6mm diameter:
  safe: Heparin bonded PTFE graft with removable rings 5 mm; Collagen coated straight graft; Tapered dialysis access graft; Carotid shunt and patch
Replacement heart-valve:
  conditional: Supra-annular aortic heart valve 21 mm; Sutureless tissue valve; Transcatheter pulmonary valve; Mitral leaflet repair clip; Annuloplasty system, tricuspid
  safe: Cryopreserved pulmonary allograft; Bovine jugular valved conduit
  unsafe: Valve sizer set with steel handle
Device, anastomotic, microvascular:
  conditional: Coupler rings with steel pins 2.5 mm; Suture fastener, titanium; Coronary graft marker
Glue, surgical, arteries:
  safe: Albumin surgical adhesive 5 mL; Polyethylene glycol sealant; Fibrin sealant applicator; Cyanoacrylate vein closure adhesive
Catheter, embolectomy:
  unsafe: Clot retriever with pusher wire; Aspiration pump; Thrombectomy catheter drive unit; Embolic protection filter wire; Intravascular ultrasound catheter
Catheters, transluminal coronary angioplasty, percutaneous:
  unsafe: Rapid exchange balloon dilatation catheter with steel hypotube; Inflation device with gauge; Transseptal needle
Catheter, cannula and tubing, vascular, cardiopulmonary bypass:
  unsafe: Wire-wound venous cannula; Centrifugal blood pump head; Oxygenator with heat exchanger; Autotransfusion system

# Active implants and their accessories
Implantable pacemaker pulse-generator:
  conditional: Dual chamber pacemaker, MRI ready, DDDR; Leadless pacemaker; Single chamber MRI pulse generator
  unsafe: Pacemaker SSIR, IS-1 connector; Rate responsive pulse generator DR
Implantable cardioverter defibrillator (non-CRT):
  conditional: ICD with MRI mode, DF4; Subcutaneous ICD
  unsafe: Tiered-therapy cardioverter defibrillator VR, DF-1; Dual chamber ICD
Defibrillator, automatic implantable cardioverter, with cardiac resynchronization (CRT-D):
  conditional: Quadripolar CRT-D with MRI mode
  unsafe: Cardiac resynchronization therapy defibrillator; CRT-P biventricular pulse generator
Permanent pacemaker electrode:
  conditional: Active fixation steroid eluting pacing lead 52 cm; Bipolar endocardial MRI lead
  unsafe: Epicardial sutureless lead; Lead adaptor and extender; Stylet kit
Programmer, pacemaker:
  unsafe: Programmer with telemetry wand; Bedside remote monitoring transmitter; Pacing system analyzer; Ring magnet
Pulse-generator, pacemaker, external:
  unsafe: Temporary dual chamber pacemaker; Temporary pacing catheter; Patient extension cable
Recorder, event, implantable cardiac, (with arrhythmia detection):
  conditional: Insertable cardiac monitor; Implantable loop recorder
  unsafe: Handheld patient activator
System, hemodynamic, implantable:
  conditional: Pulmonary artery pressure sensor
  unsafe: Patient electronics unit
Ventricular (assist) bypass:
  unsafe: Left ventricular assist blood pump; System controller; Lithium-ion battery pack; Percutaneous heart pump; Total artificial heart driver
Stimulator, spinal-cord, totally implanted for pain relief:
  conditional: Rechargeable implantable pulse generator; Percutaneous 8 contact lead 60 cm; Paddle lead kit; Lead anchor
  unsafe: External trial stimulator; Patient remote control; Charging system; Clinician programmer; OR cable; Tunneling tool
Stimulator, electrical, implanted, for parkinsonian tremor:
  conditional: Deep brain stimulation lead; Neurostimulator, dual channel; Extension 40 cm
  unsafe: Patient programmer; Wireless recharger
Stimulator, autonomic nerve, implanted for epilepsy:
  conditional: Vagus nerve stimulation generator; Helical cuff lead
  unsafe: Programming wand; Patient magnet kit
Stimulator, electrical, implantable, for incontinence:
  conditional: Sacral neurostimulator with tined lead
  unsafe: Test stimulation box and cable
Implanted diaphragmatic/phrenic nerve stimulator:
  unsafe: Breathing pacemaker receiver and antenna; Gastric electrical stimulator; Implantable bone growth stimulator
Implant, cochlear:
  conditional: Cochlear implant with removable magnet; Implant with slim electrode array
  unsafe: Behind-the-ear sound processor; Headpiece coil with magnet; Rechargeable battery module; Remote assistant
Hearing aid, bone conduction, implanted:
  conditional: Titanium fixture 4 mm with abutment
  unsafe: Bone conduction sound processor
Hearing aid, air conduction:
  unsafe: Digital receiver-in-canal hearing instrument; In-the-ear wireless hearing aid
Pump, infusion, implanted, programmable:
  conditional: Intrathecal drug pump 40 mL; Intrathecal catheter with titanium tip
  unsafe: Personal therapy controller
Permanent defibrillator electrodes:
  conditional: Single coil DF4 defibrillation lead 65 cm; Quadripolar left ventricular lead
  unsafe: Dual coil DF-1 lead; Subcutaneous array; Lead extraction sheath; Torque wrench
  safe: Silicone suture sleeve; Lead cap; Absorbable antibacterial envelope
Electrode, pacemaker, temporary:
  unsafe: Myocardial heart wire; Bipolar balloon pacing electrode; Alligator clip cable
Stimulator, peripheral nerve, implanted (pain relief):
  conditional: Wireless stimulator electrode array; Hypoglossal nerve stimulator and sensing lead
  unsafe: Wearable external pulse transmitter; Baroreflex activation generator; Responsive neurostimulator; Charger belt and antenna; Trial lead kit
Prosthesis, retinal:
  conditional: Epiretinal electrode implant; Implantable miniature telescope
  unsafe: Camera glasses and video processing unit

# Shunts, catheters, ports and tubes
Shunt, central nervous system and components:
  conditional: Programmable valve with siphon control; Adjustable pressure valve with reservoir; Gravitational valve, titanium housing
  safe: Barium impregnated silicone ventricular catheter; Fixed pressure valve, medium, all plastic; Peritoneal catheter 90 cm
  unsafe: Magnetic valve adjustment tool
Device, monitoring, intracranial pressure:
  conditional: ICP sensor with bolt kit
  unsafe: ICP monitor and interface cable
  safe: External drainage bag and burette
Electrode, depth:
  conditional: Platinum depth electrode, 10 contacts; Subdural strip electrode
Port & catheter, implanted, subcutaneous, intravascular:
  conditional: Titanium power injectable port with 8F catheter; Low profile dual lumen port; Implantable port with attachable polyurethane catheter
  safe: All-plastic port with silicone catheter
Catheter, intravascular, therapeutic, long-term greater than 30 days:
  safe: Polyurethane PICC 5F dual lumen; Silicone tunneled central venous catheter; Midline catheter 4 Fr
  conditional: Valved PICC kit with stylet; Central catheter tray with guidewire
Catheter, intravascular, therapeutic, short-term less than 30 days:
  safe: Peripheral IV cannula 20G; Umbilical catheter; Triple lumen central venous catheter
  conditional: Closed IV catheter system with metal wedge
Catheter, hemodialysis, implanted:
  conditional: Chronic dialysis catheter kit 14.5F x 23 cm
  safe: Split tip carbothane catheter
Catheter, peritoneal, long-term indwelling:
  safe: Curled silicone catheter with two cuffs
  conditional: Titanium catheter adapter
Set, administration, intravascular:
  safe: Gravity IV set with roller clamp; Extension tubing with luer lock; Needle-free connector; Three-way stopcock
  conditional: Non-coring Huber needle infusion set
Syringe, piston:
  safe: 10 mL luer lock syringe without needle; Prefilled saline flush
Needle, hypodermic, single lumen:
  unsafe: Stainless steel needle 21G; Intraosseous needle set
Wire, guide, catheter:
  unsafe: Steerable guidewire 0.014 in x 190 cm; Hydrophilic stiff wire, J tip; Pressure sensing guide wire
Catheter, percutaneous:
  unsafe: Braided guiding catheter 6F; Coil reinforced microcatheter; Steerable introducer sheath; Atherectomy catheter; Snare kit
Catheter, electrode recording, or probe, electrode recording:
  unsafe: Decapolar mapping catheter; Irrigated radiofrequency ablation catheter; Catheter interface cable
Catheter, flow directed:
  unsafe: Thermodilution pulmonary artery catheter; Continuous cardiac output catheter
System, balloon, intra-aortic and control:
  unsafe: Balloon pump console; Fiber optic IAB catheter 40 cc; Helium tank
Catheter, retention type, balloon:
  safe: All-silicone Foley catheter 16 Fr; Latex two-way catheter
  conditional: Foley catheter with temperature sensor
Catheter, straight:
  safe: Hydrophilic intermittent catheter; Male external catheter; Urine drainage bag 2000 mL
Stent, ureteral:
  safe: Double pigtail polyurethane stent 6F x 26 cm; Silicone ureteral stent
  conditional: Metallic coil ureteral stent
Stents, drains and dilators for the biliary ducts:
  conditional: Fully covered self-expanding metal biliary stent; Nitinol transhepatic stent
  safe: Plastic biliary stent 10F x 7 cm; Polyethylene pancreatic stent; Locking pigtail drainage catheter
Prosthesis, esophageal:
  conditional: Partially covered esophageal stent 18 x 100 mm; Colonic and duodenal stent
Prosthesis, tracheal, expandable:
  conditional: Tracheobronchial nitinol stent; Endobronchial valve
  safe: Silicone Y stent; Tracheal T-tube
Tubes, gastrointestinal (and accessories):
  safe: PEG tube 20 Fr, silicone; Nasogastric sump tube; Enteral feeding bag set
  conditional: Low profile balloon gastrostomy button; Tungsten weighted feeding tube
Tube, tracheal (w/wo connector):
  conditional: Cuffed endotracheal tube 7.5 mm with pilot balloon valve; Wire reinforced tube
  safe: Uncuffed PVC tube 3.5 mm
Tube, tracheostomy (w/wo connector):
  conditional: Cuffed tracheostomy tube with inner cannula; Flexible silicone tube with wire coil
  safe: Cuffless plastic tracheostomy tube; Speaking valve; Heat and moisture exchanger
Airway, oropharyngeal, anesthesiology:
  safe: Guedel airway 90 mm; Nasopharyngeal airway; Supraglottic gel airway
  conditional: Laryngeal mask with inflation valve
Cannula, nasal, oxygen:
  safe: Adult nasal cannula with 7 ft tubing; Non-rebreather oxygen mask; CO2 sampling line
Circuit, breathing (w connector, adaptor, y piece):
  safe: Disposable anesthesia circuit with bag; Bacterial viral filter; Cushion face mask
  unsafe: Heated wire circuit
Ventilator, emergency, manual (resuscitator):
  conditional: Single patient resuscitator bag with PEEP valve
Catheter, conduction, anesthetic:
  safe: Nylon epidural catheter
  conditional: Spring wound epidural catheter
  unsafe: Stimulating nerve block catheter and needle
Apparatus, suction, single patient use, portable, nonpowered:
  safe: Silicone wound drain with bulb; Thoracic catheter 28 Fr; Yankauer suction tip; Suction canister liner
Catheter, ventricular:
  safe: Antimicrobial ventricular drainage catheter; Lumbar drainage catheter; CSF reservoir, silicone dome
  conditional: Hydrocephalus shunt assembly with tantalum markers; Stainless steel shunt connector
Port & catheter, implanted, subcutaneous, intraperitoneal:
  conditional: Access port kit with introducer, titanium and polysulfone; CT rated port, single lumen 6.6F
Catheter, peritoneal and pleural, drainage:
  safe: Tunneled silicone pleural catheter; Vacuum drainage bottle; Nephrostomy tube; Suprapubic catheter; Latex T-drain
Transducer, blood-pressure, extravascular:
  unsafe: Reusable pressure transducer with cable; Hemodynamic monitor; Transit time flow probe
  conditional: Disposable pressure monitoring kit
Catheter, rectal, for continent ileostomy:
  safe: Fecal management tube; Enema tip and bag; Silicone nasal feeding tube with ENFit connector; Jejunal extension tube
Tube, tracheal/bronchial, differential ventilation (w/wo connector):
  conditional: Double lumen endobronchial tube; Bronchial blocker; Subglottic suction tube, cuffed
  unsafe: EMG endotracheal tube with electrodes; Malleable intubating stylet
Catheters, suction, tracheobronchial:
  safe: Closed suction catheter 14 Fr; Tube holder and bite block; Incentive exerciser; Valved holding chamber; Aerosol mask and tee
Stent, urethral, prostatic, permanent or semi-permanent:
  conditional: Prostatic lift implant; Lumen apposing metal stent

# Soft tissue, eye, ear and dental
Mesh, surgical, polymeric:
  safe: Polypropylene hernia mesh 15 x 15 cm; Composite ventral patch with absorbable barrier; Mid-urethral sling; Preshaped inguinal plug
Mesh, surgical, collagen:
  safe: Acellular porcine dermal matrix; Small intestinal submucosa graft; Bovine pericardium tissue repair matrix
Suture, absorbable, synthetic, polyglycolic acid:
  safe: Braided violet suture 3-0, 27 in; Barbed absorbable wound closure device
Suture, nonabsorbable, synthetic, polypropylene:
  safe: Blue monofilament 5-0; High strength braided suture tape; Silk ties
Suture, nonabsorbable, steel, monofilament and multifilament, sterile:
  conditional: Surgical steel size 5; Skin stapler, 35 wide
Dura substitute:
  safe: Dural regeneration matrix 2 x 2 in; Hydrogel dural sealant
Cuff, nerve:
  safe: Collagen nerve conduit; Resorbable nerve wrap; Tendon protector sheet
Agent, absorbable hemostatic, collagen based:
  safe: Gelatin sponge; Oxidized cellulose hemostat; Flowable hemostatic matrix; Bone wax; Adhesion barrier film
Prosthesis, breast, inflatable, internal, saline:
  safe: Smooth round saline implant 350 cc; Textured shaped gel implant; Breast sizer
Expander, skin, inflatable:
  unsafe: Breast tissue expander with integral magnetic injection port; Magnetic port finder
  conditional: Expander with remote titanium port
Prosthesis, nose, internal:
  safe: Silicone nasal dorsum implant; Porous polyethylene malar implant; Orbital floor sheet; Carving block
Implant, dermal, for aesthetic use:
  safe: Cross-linked hyaluronic acid gel 1 mL; Injectable urethral bulking agent; Sodium hyaluronate joint injection
Device, impotence, mechanical/hydraulic:
  conditional: Inflatable penile prosthesis with pump; Malleable rods; Artificial urinary sphincter cuff
Prosthesis, testicular:
  safe: Saline filled testicular implant
Implant, intragastric for morbid obesity:
  conditional: Adjustable gastric band with access port
  safe: Silicone intragastric balloon
Implant, anti-gastroesophageal reflux:
  conditional: Sphincter augmentation ring of titanium beads
Device, occlusion, tubal, contraceptive:
  conditional: Tubal clip, titanium and silicone; Nitinol micro-insert; Copper intrauterine device
Pessary, vaginal:
  safe: Silicone ring pessary with support; Contraceptive diaphragm; Menstrual cup
Marker, radiographic, implantable:
  conditional: Titanium breast biopsy site marker; Gold fiducial markers in needle; Tantalum beads
  safe: Carbon coated ceramic tissue marker; Absorbable hydrogel spacer
Source, brachytherapy, radionuclide:
  conditional: Iodine-125 seeds in strands; Titanium tandem and ring applicator
Instrument, biopsy:
  unsafe: Spring loaded core biopsy gun 14G; Vacuum assisted biopsy driver; Bone marrow needle
  conditional: Titanium coaxial needle for MR guidance
Intraocular lens:
  safe: Hydrophobic acrylic posterior chamber IOL +21.0 D; Toric multifocal lens; Preloaded aspheric monofocal lens; PMMA capsular tension ring
Implant, eye valve:
  safe: Silicone glaucoma drainage plate; Scleral buckle sponge; Punctal plug; Orbital sphere
  conditional: Trabecular micro-bypass stent, titanium; Stainless steel glaucoma shunt
Lenses, soft contact, daily wear:
  safe: Silicone hydrogel contact lens; Rigid gas permeable lens
Weights, eyelid, external:
  conditional: Platinum eyelid implant 1.2 g
Tube, tympanostomy:
  safe: Fluoroplastic collar button vent tube; Silicone T-tube grommet
  conditional: Titanium ventilation tube
Replacement, ossicular prosthesis, total:
  conditional: Titanium partial ossicular prosthesis; Platinum stapes piston 0.6 x 4.5 mm
  safe: Hydroxylapatite ossicular implant
Prosthesis, laryngeal (taub design):
  safe: Silicone voice prosthesis; Thyroplasty implant; Nasal splint and sponge packing
Implant, endosseous, root-form:
  conditional: Tapered dental implant 4.1 x 10 mm, titanium; Internal hex implant with cover screw
  safe: One-piece zirconia implant
Abutment, implant, dental, endosseous:
  conditional: Angled multi-unit abutment; Healing cap
  unsafe: Magnetic overdenture attachment
Material, tooth shade, resin:
  safe: Light cure composite A2 syringe; Glass ionomer cement; Vinyl polysiloxane impression material; Zirconia milling disc; Acrylic denture teeth
Bone grafting material, animal source:
  safe: Bovine bone mineral granules; Resorbable dental barrier membrane
Bracket, metal, orthodontic:
  conditional: Stainless steel twin bracket; Nickel titanium archwire
Aligner, sequential:
  safe: Clear thermoplastic aligner; Night guard; Elastic ligatures
Handpiece, air-powered, dental:
  unsafe: High speed turbine; Carbide bur; LED curing light; Ultrasonic scaler; Endodontic motor
Mesh, surgical, absorbable, abdominal hernia:
  safe: Bioresorbable knitted scaffold; Macroporous monofilament polyester mesh; Biologic tissue matrix 10 x 16 cm, perforated; Fistula plug; Pelvic floor Y-mesh
Suture, absorbable, natural:
  safe: Chromic gut 4-0; Polydioxanone monofilament; Black nylon suture; Polyester braid, green; PTFE suture
Prosthesis, ear, internal:
  safe: Porous polyethylene ear framework; Pectoral implant, solid silicone; Facial implant, ePTFE; Silicone sheeting
Device, corneal, implant:
  safe: Intrastromal ring segment; Corneal inlay; Silicone oil tamponade; Viscoelastic solution; Lacrimal intubation tube; Amniotic membrane
Polymer, ear, nose and throat, synthetic, absorbable:
  safe: Steroid releasing sinus implant; Dissolvable nasal dressing; Palatal implant; Septal button; Ear wick
Prosthesis, partial ossicular replacement:
  conditional: Bucket handle stapes prosthesis; Nitinol and fluoroplastic piston; Adjustable length PORP with titanium shaft
Alloy, gold-based noble metal:
  conditional: Dental casting alloy; Amalgam capsules; Preformed steel crown; Orthodontic anchorage screw
Powder, porcelain:
  safe: Lithium disilicate ceramic block; Gutta percha points; Bonding agent and etchant; Fluoride varnish; Fiber post
Marker, skin:
  safe: Liquid filled multimodality skin marker; Adhesive localization grid
  unsafe: Breast localization hook wire; Magnetic seed detector probe
Applicator, radionuclide, remote-controlled:
  unsafe: Afterloader unit; Electromagnetic positioning array; Dosimeter reader
  conditional: Interstitial needle and vaginal cylinder set; Balloon applicator

# Dressings and supplies
Dressing, wound, hydrophilic:
  safe: Silicone bordered foam dressing 10 x 10 cm; Calcium alginate rope; Hydrocolloid sheet; Amorphous hydrogel; Collagen wound matrix
Gauze/sponge, nonresorbable for external use:
  safe: Sterile cotton gauze 4 x 4; Transparent film dressing; Elastic bandage; Paper tape; Topical skin adhesive
Polymer patient examination glove:
  safe: Nitrile powder-free gloves, medium; Surgical drape; Isolation gown; Disposable underpad
Pouch, colostomy:
  safe: Drainable ostomy pouch; Skin barrier wafer
Stocking, medical support (to prevent pooling of blood in legs):
  safe: Knee high compression stocking; Fiberglass casting tape; Foam cervical collar; Arm sling
Orthosis, limb brace:
  unsafe: Hinged knee brace with steel uprights; Microprocessor prosthetic knee; Myoelectric hand
Support, patient position:
  safe: Foam positioning wedge; Thermoplastic immobilization mask; Vacuum cushion; Gel pad; Earplugs
  conditional: Indexed baseplate and arm support
Cuff, blood pressure:
  safe: Disposable adult cuff with plastic connector
Pump, infusion, elastomeric:
  safe: Disposable balloon infusor 5 mL/h
Container, specimen, sterile:
  safe: Polypropylene specimen cup; Ultrasound gel; Probe cover; Lubricating jelly
Dressing, wound, collagen:
  safe: Bilayer dermal regeneration template; Micronized extracellular matrix powder; Dehydrated placental allograft; Honey gel; Non-adherent contact layer
Tape and bandage, adhesive:
  safe: Skin closure strips; Catheter securement device; Cohesive wrap; Chlorhexidine foam disc; Disinfecting cap; Hemostatic gauze pad
Pack, hot or cold, disposable:
  safe: Instant cold pack; Reusable gel wrap
  unsafe: Air activated iron powder heat wrap; Electric heating pad; Sandbag with steel shot
Apron, leaded:
  unsafe: Mobile radiation barrier; Instrument cart; Step stool; Walker, crutch and cane; Wall mount bracket and roll stand

# Instruments and powered equipment
Instrument, manual, surgical, general use:
  unsafe: Curved scissors 14 cm; Hemostatic forceps; Scalpel blade No. 10; Self-retaining retractor; Needle holder; Rongeur; Sterilization tray and case
Laparoscope, general & plastic surgery:
  unsafe: Rigid telescope 10 mm 30 degree; HD camera head; LED light source; Insufflator; Grasper with ratchet handle
Gastroscope and accessories, flexible/rigid:
  unsafe: Video gastroscope; Video processor; Ingestible imaging capsule; Wireless pH capsule and recorder
Laryngoscope, rigid:
  unsafe: Video laryngoscope with display; Steel blade and battery handle
Electrosurgical, cutting & coagulation & accessories:
  unsafe: Electrosurgical generator; Monopolar pencil; Bipolar vessel sealer; Patient return electrode; Microwave ablation antenna; Foot pedal
Powered laser surgical instrument:
  unsafe: Holmium laser system; Diode laser console; Phacoemulsification unit
Neurological stereotaxic instrument:
  unsafe: Surgical navigation workstation; Electromagnetic tracker; Robotic arm
  conditional: Skull mounted trajectory frame
Monitor, physiological, patient (with arrhythmia detection or alarms):
  unsafe: Bedside multiparameter monitor, 12 inch touchscreen; Telemetry transmitter; Central station; Vital signs monitor with NIBP, SpO2 and printer; Capnography module
  conditional: MRI patient monitoring system
Oximeter:
  unsafe: Fingertip pulse oximeter; Reusable SpO2 sensor; Adhesive neonatal sensor with cable; Cerebral oximetry sensor
Electrocardiograph:
  unsafe: 12-lead resting ECG; Holter recorder; Wearable patch monitor; Leadwire set, snap
Electrode, electrocardiograph:
  unsafe: Foam monitoring electrode with steel snap; Prewired neonatal electrode
  conditional: Radiolucent carbon snap electrode
Electrode, cutaneous:
  unsafe: TENS electrodes with lead wire; Gold cup EEG electrodes; Subdermal needle electrode; EMG amplifier
Automated external defibrillators (non-wearable):
  unsafe: Semi-automatic AED, English; Monitor/defibrillator with pacing; Adult defibrillation pads; Battery charger; Wearable defibrillator vest; Mechanical chest compressor
Pump, infusion:
  unsafe: Volumetric infusion pump; Syringe pump with wireless module; Ambulatory PCA pump; Enteral feeding pump; Docking station
  conditional: Non-magnetic MRI infusion pump
Pump, infusion, insulin:
  unsafe: Insulin pump, black, mg/dL; Tubeless patch pump; Personal diabetes manager
Sensor, glucose, invasive:
  unsafe: Continuous glucose monitoring sensor; Bluetooth transmitter; Receiver kit; Blood glucose meter
Ventilator, continuous, facility use:
  unsafe: Intensive care ventilator; Portable home ventilator; Anesthesia machine with vaporizer; Heated humidifier
  conditional: Pneumatic MRI transport ventilator
Ventilator, non-continuous (respirator):
  unsafe: Auto CPAP with humidifier; Bilevel device; Nasal mask with magnetic clips; Oxygen concentrator; Compressor nebulizer
Regulator, pressure, gas cylinder:
  unsafe: Steel oxygen cylinder with regulator; Air-oxygen blender
  conditional: Aluminum flowmeter; Non-ferrous vacuum regulator
Negative pressure wound therapy powered suction pump:
  unsafe: Portable therapy unit; Single use battery powered pump; Electric aspirator
  safe: Polyurethane foam dressing kit with drape
Dialyzer, high permeability with or without sealed dialysate system:
  unsafe: Hemodialysis machine; Continuous renal replacement system; Apheresis system; Heart-lung console
System, thermal regulating:
  unsafe: Forced air warming unit; Blood and fluid warmer; Infant incubator; Temperature probe; Heater-cooler
  safe: Disposable warming blanket
Stimulator, nerve, transcutaneous, for pain relief:
  unsafe: Dual channel TENS unit; Muscle stimulator; Transcranial magnetic stimulation coil; Ultrasound bone healing system
Sleeve, limb, compressible:
  unsafe: Sequential compression controller; Tourniquet system; Electric breast pump
System, imaging, pulsed doppler, ultrasonic:
  unsafe: Diagnostic ultrasound system; Linear array transducer; Bladder scanner; Fetal doppler
System, x-ray, mobile:
  unsafe: Mobile C-arm; Flat panel detector; Diagnostic display; Surgical microscope; Operating light
Coil, magnetic resonance, specialty:
  conditional: 16 channel knee coil 1.5T; Receive-only head array
Injector and syringe, angiographic:
  unsafe: CT contrast injector with pedestal
  conditional: MR contrast injection system
Bed, AC-powered adjustable hospital:
  unsafe: Electric bed; Operating table; Patient lift; Wheeled stretcher; Folding steel wheelchair; Powered scooter; IV pole
Thermometer, electronic, clinical:
  unsafe: Infrared ear thermometer; Digital scale; Automatic blood pressure monitor; Stethoscope; Otoscope; Spirometer
Analyzer, chemistry (photometric, discrete), for clinical use:
  unsafe: Benchtop analyzer; Centrifuge; Steam sterilizer; AC power supply and cord; Tablet computer with software; USB adapter
Cable, transducer and electrode, patient, (including connector):
  unsafe: Trunk cable 10 ft; Adapter cable, reusable; Power cord, UK; Replacement sensor module; Interface box, 100-240V
Electroencephalograph:
  unsafe: 32 channel EEG headbox; Intraoperative nerve monitor; Sleep recorder; Depth of anesthesia sensor; Evoked response audiometer
System, monitoring, perinatal:
  unsafe: Fetal monitor with toco transducer; Spiral scalp electrode; Phototherapy lamp; Radiant warmer
Analyzer, gas, carbon-dioxide, gaseous-phase:
  unsafe: Handheld capnograph; Multigas analyzer; Nitric oxide delivery unit; Airway clearance vest generator
Unit, cryosurgical, accessories:
  unsafe: Cryoablation console and probe; Endometrial ablation controller; Morcellator; Lithotripter; Smoke evacuator
Ophthalmoscope, AC-powered:
  unsafe: Slit lamp; Fundus camera; Tonometer; Optical coherence tomograph; Surgical headlight
Device, iontophoresis, other uses:
  unsafe: Battery powered drug delivery patch; Wearable injector; Electrotherapy device with accessories; Biofeedback trainer; Pulsed electromagnetic field therapy
System, nuclear magnetic resonance imaging:
  conditional: MR compatible headphones and display; Flexible body coil 3T; Non-magnetic patient trolley; Fiber optic gating sensor
  safe: Coil pad set; Quality assurance phantom, acrylic
Trocar:
  unsafe: Stainless steel trocar and cannula; Veress needle; Powered stapler handle; Speculum, dilator and clamp; Biopsy forceps

# Materials and components, with no product type
"":
  safe: Non-metallic implant; Silicone elastomer; Polyurethane; Polypropylene; Polyethylene; PEEK polymer; PTFE; Nylon; Plastic, single use; Collagen; Absorbable copolymer; Allograft tissue; Xenograft; Ceramic; Hydrogel; Foam; Cotton; Rubber; Contains no metal
  conditional: Titanium alloy implant; Ti-6Al-4V; Commercially pure titanium; Cobalt chromium molybdenum; Nitinol implant; Platinum iridium; Tantalum; Gold implant; Implant grade stainless steel; Non-ferromagnetic metal
  unsafe: Ferromagnetic steel; Carbon steel tool; Permanent magnet; Electronic control unit; Battery; Charger; Electric motor; Mains powered console; LCD display; Wireless transmitter; Software and laptop; Reusable instrument; Cable assembly
