# Model-written and model-labelled device records in the registry's style, which no clinician checked.
# They were written without sight of any registry record, and state what manufacturers typically
# declare, which is not always what physics implies. A type has several statuses where makers differ.
# Each key is a product type, and descriptions are separated by "; ".

# Trauma and extremities
Plate, Fixation, Bone:
  conditional: 3.5MM LOCKING COMPRESSION PLATE 8 HOLES 111MM; Volar distal radius plate, narrow, left, Ti; PROX LAT TIBIA PL 6H RT; 1/3 tubular plate w/ collar, SS; Clavicle plate superior midshaft, sterile; MTP fusion plate 5 deg dorsiflexion small; Anatomic fibula plate, titanium alloy; Recon plate straight 10 hole
  unsafe: Plate bending iron; Drill guide for locking plate, reusable
Screw, Fixation, Bone:
  conditional: CORTEX SCREW SELF-TAPPING 3.5X24MM; Cannulated headless compression screw 4.0 x 40, short thread; CANC SCR FT 6.5 X 70 TI; Variable angle locking screw, non-sterile; Snap-off screw 2.0 x 12 mm; Washer 13 mm
  safe: Bioabsorbable PLLA cortical screw
Rod, Fixation, Intramedullary And Accessories:
  conditional: Tibial nail 10 x 345 mm cannulated; TROCH NAIL 125DEG 11X380 L; End cap, 5 mm extension; Lag screw 10.5 x 95; Elastic nail titanium 3.0
  unsafe: Magnetically driven limb lengthening nail, antegrade femur; Targeting arm for femoral nail
Pin, Fixation, Smooth:
  conditional: K-WIRE 1.6 X 150MM TROCAR TIP; Hammertoe intramedullary implant, nitinol
  unsafe: Steinmann pin, stainless steel, double diamond
  safe: Resorbable pin, polydioxanone
Staple, Fixation, Bone:
  conditional: Nitinol compression staple 18 x 15 x 15; Superelastic bone staple kit with inserter
Appliance, Fixation, Nail/Blade/Plate Combination, Multiple Component:
  conditional: Dynamic hip screw side plate 135 deg; Pin to bar clamp, large external fixator; Carbon fiber rod 11 x 300
  unsafe: Circular fixator full ring 180 mm aluminum; Telescopic strut, medium; Wire fixation bolt, slotted
Cerclage, Fixation:
  conditional: Cable 1.8 mm CoCr with crimp; Sternal closure band and plate
Fastener, Fixation, Nondegradable, Soft Tissue:
  safe: PEEK knotless suture anchor 4.75 mm; All-suture anchor 1.8 with #2 UHMWPE; Interference screw PEEK 8 x 25
  conditional: Titanium suture anchor 5.0 mm with two sutures and needles; Cortical button with adjustable loop; Syndesmosis repair kit, Ti buttons
Fastener, Fixation, Biodegradable, Soft Tissue:
  safe: Biocomposite interference screw 9 x 30; PLGA/TCP anchor, vented; Absorbable meniscal dart
Plate, Bone:
  conditional: Mandible reconstruction plate 2.4, angled; Midface L-plate 0.6 mm; Orbital floor mesh, titanium; Patient specific maxillary plate
Plate, Cranioplasty, Preformed, Alterable:
  conditional: Burr hole cover 18 mm, low profile; Dynamic mesh 100 x 100 Ti; Self drilling neuro screw 1.5 x 4
Plate, Cranioplasty, Preformed, Non-Alterable:
  safe: Patient specific cranial implant PEEK; Custom PMMA skull implant, large; Porous polyethylene sheet

# Joints
Prosthesis, Hip, Semi-Constrained, Metal/Ceramic/Polymer, Cemented Or Non-Porous, Uncemented:
  conditional: Femoral stem HA coated std offset size 11; FEM HEAD COCR 32MM +4 12/14; Acetabular shell cluster hole 54; XLPE liner neutral 36 x 56; Ceramic head 36 mm -3; Dual mobility insert 28/50
Prosthesis, Knee, Patellofemorotibial, Semi-Constrained, Cemented, Polymer/Metal/Polymer:
  conditional: PS FEMORAL COMPONENT SZ 5 LT; Tibial baseplate cemented size 4; CR tibial insert 11 mm vitamin E; All poly patella 32; Stem extension 14 x 100; Distal femoral augment 5 mm
  unsafe: 4-in-1 cutting block size 3; Tibial trial handle
Prosthesis, Shoulder, Semi-Constrained, Metal/Polymer Cemented:
  conditional: Humeral stem press-fit 9 mm; Glenosphere 36 eccentric; Reverse baseplate with central post; Pegged glenoid medium
Prosthesis, Ankle, Semi-Constrained, Cemented, Metal/Polymer:
  conditional: Talar dome size 2 right; Total ankle tibial tray
Prosthesis, Elbow, Hemi-, Radial, Polymer:
  conditional: Radial head 22 mm with stem
Prosthesis, Finger, Constrained, Polymer:
  safe: Silicone MCP joint implant size 30; Flexible hinge toe implant
Bone Cement:
  safe: Radiopaque PMMA cement high viscosity 40 g; Bone cement with gentamicin; Vacuum mixing bowl and spatula
Filler, Bone Void, Calcium Compound:
  safe: Beta-TCP granules 15 cc; Bioactive glass putty 5cc; Demineralized bone matrix gel syringe; Calcium sulfate bead kit; Collagen ceramic strip 50 x 25

# Spine
Thoracolumbosacral Pedicle Screw System:
  conditional: POLYAXIAL SCREW 6.5 X 45; Rod, prebent, Ti 5.5 x 80mm; Set screw; Cross connector adjustable 40-50; Reduction screw cannulated fenestrated; Laminar hook wide; CoCr straight rod 500
  unsafe: Rod persuader; Counter torque wrench
Intervertebral Fusion Device With Bone Graft, Lumbar:
  conditional: TLIF cage 10 x 28 x 9 mm 6 deg; PEEK lateral spacer with tantalum markers; 3D printed porous titanium ALIF interbody; Expandable PLIF implant
Intervertebral Fusion Device With Integrated Fixation, Cervical:
  conditional: Stand-alone cervical interbody 14x12x7 lordotic; Anchor blade 12 mm
Appliance, Fixation, Spinal Intervertebral Body:
  conditional: Anterior cervical plate 2 level 34 mm; Variable self-drilling screw 4.0 x 14
Spinal Vertebral Body Replacement Device:
  conditional: Corpectomy cage, expandable, with endplates
Prosthesis, Intervertebral Disc:
  conditional: Cervical artificial disc 15 x 17 H5
Sacroiliac Joint Fixation:
  conditional: SI joint fusion implant 7.0 x 50
Growing Rod System:
  unsafe: Magnetic actuator rod; External remote controller

# Instruments
Orthopedic Manual Surgical Instrument:
  unsafe: Screwdriver shaft T15 AO quick coupling; Depth gauge 60 mm; Ratcheting T-handle; Drill bit 2.5 x 110; Acetabular reamer 52; Broach handle; Mallet; Trial spacer 10 mm; Tap 5.5 cannulated; Inserter; Osteotome curved
  conditional: Countersink for 4.0 screws; Guide wire threaded 1.2
  safe: Patient specific nylon cutting guide and bone model
Instrument, Manual, Surgical, General Use:
  unsafe: Mayo scissors curved 6 3/4"; Needle holder TC jaws 18cm; Bone curette size 2; Kerrison rongeur 3 mm 40 up; Periosteal elevator; Towel clamp, stainless
  safe: Disposable plastic forceps, blue; Silicone vessel loops
Forceps, General & Plastic Surgery:
  unsafe: Adson tissue forceps 1x2 teeth; Mosquito hemostat CVD 5"; DeBakey atraumatic forceps
Retractor:
  unsafe: Self-retaining retractor blunt 3x4 prongs; Table mounted retractor blade 50 mm; Lighted single use retractor with LED
  safe: Polymer ring retractor; Wound protector, medium
Blade, Scalpel:
  unsafe: Carbon steel surgical blade No. 11; Safety scalpel #15 sterile
Sterilization Wrap Containers, Trays, Cassettes & Other Accessories:
  unsafe: Instrument tray with lid, anodized aluminum; Screw caddy; Rigid container full size perforated bottom
  safe: Silicone mat; Self seal sterilization pouch
Motor, Surgical Instrument, Ac-Powered:
  unsafe: High speed drill console; Battery handpiece, sagittal saw; Foot switch; Saw blade 90 x 19 x 1.27; Round diamond bur 4 mm
Arthroscope:
  unsafe: 4 mm 30 degree scope autoclavable; Shaver blade full radius 4.5; Fluid management pump
  safe: Threaded clear cannula 8 x 70
Laparoscope, General & Plastic Surgery:
  unsafe: 4K camera head; Grasper insert 5 mm x 33 cm; Optical trocar 12 mm; LED light source; Veress needle
  safe: Specimen retrieval bag; Anti-fog solution with sponge
Electrosurgical, Cutting & Coagulation & Accessories:
  unsafe: RF generator 300 W; Bipolar forceps non-stick bayonet; Hand switch pencil with holster; Split return electrode with cord; Microwave ablation antenna; Vessel sealer; Monopolar cable 3 m
Powered Laser Surgical Instrument:
  unsafe: Diode laser system 980 nm; IPL handpiece; Holmium fiber 272 micron
  conditional: Laser ablation applicator for image guided thermal therapy
Staple, Implantable:
  conditional: Linear cutter reload 60 mm blue; Circular stapler 29 mm titanium staples; Endoscopic articulating stapler cartridge
Staple, Removable (Skin):
  conditional: Skin stapler 35 wide
  unsafe: Staple remover
Clip, Implantable:
  conditional: Titanium ligating clips medium; Left atrial appendage clip 40
  safe: Polymer locking ligation clips, large
Orthopedic Stereotaxic Instrument:
  unsafe: Navigation camera cart; Tracker array; Robotic arm end effector; Navigated probe
  safe: Reflective marker spheres
Neurological Stereotaxic Instrument:
  conditional: Skull mounted trajectory frame; Head ring with fiducial localizer
  unsafe: Electromagnetic field emitter; Microdrive motor

# Dental
Implant, Endosseous, Root-Form:
  conditional: Tapered implant 4.3 x 10 mm RP; Bone level implant SLA internal hex D3.75 L11.5; Fixture with cover screw; Mini implant o-ball 2.4 x 13; Zygomatic implant 45
  safe: One-piece zirconia implant 4.1 x 10
Abutment, Implant, Dental, Endosseous:
  conditional: Healing abutment 4.5 H3; Multi-unit abutment 17 deg GH 2.5; Ti base engaging NP; Prosthetic screw; Temporary cylinder non-hex; Overdenture attachment cuff 4 mm; Premilled blank titanium
  safe: PEEK temporary cap; Plastic burn-out coping
Accessories, Implant, Dental, Endosseous:
  unsafe: Torque ratchet; Twist drill 2.0 long; Hex driver 1.25
  conditional: Impression coping open tray; Implant analog
  safe: Scan body PEEK; Nylon retention insert pink
Powder, Porcelain:
  safe: Zirconia disc 98 x 14 multilayer A2; Lithium disilicate block LT B1; Dentin powder 20 g; Glaze and stain paste; Press ingot
Material, Tooth Shade, Resin:
  safe: Nano hybrid composite syringe 4g A3; Flowable composite refill; Bulk fill capsules 20 x 0.25 g; Etching gel 37%
Agent, Tooth Bonding, Resin:
  safe: Universal adhesive 5 ml bottle; Light cure primer
Cement, Dental:
  safe: Glass ionomer luting cement powder liquid; Dual cure resin cement automix; Temporary cement eugenol free
Material, Impression:
  safe: VPS light body fast set 2 x 50 ml; Alginate dust free 1 lb; Bite registration
Resin, Denture, Relining, Repairing, Rebasing:
  safe: Heat cure acrylic pink veined; 3D printing denture base resin 1 kg; Soft liner kit
Crown And Bridge, Temporary, Resin:
  safe: PMMA milling disc 98.5 x 20 A1; Bis-acryl provisional material
Denture, Plastic, Teeth:
  safe: Acrylic teeth upper anterior mould 22 shade A2; Posterior set of 8
Alloy, Metal, Base:
  conditional: Cobalt chromium milling blank; Ni-Cr casting alloy
Bracket, Metal, Orthodontic:
  unsafe: Twin bracket .022 UR3 with hook; Buccal tube 1st molar LL; Molar band size 34
  conditional: Self-ligating bracket kit 5x5
Wire, Orthodontic:
  unsafe: Stainless steel archwire .019 x .025 upper; Closed coil spring
  conditional: NiTi archwire .014 ovoid lower
Aligner, Sequential:
  safe: Clear aligner, custom; Thermoforming sheet 0.76 mm; Retainer
Bracket, Ceramic, Orthodontic:
  safe: Sapphire bracket .018 LL1; Elastomeric ligature ties; Latex elastics 3/16
Bone Grafting Material, Animal Source:
  safe: Bovine cancellous granules 0.5 g; Resorbable collagen membrane 20 x 30; Porcine xenograft syringe
Handpiece, Air-Powered, Dental:
  unsafe: High speed turbine with fiber optic; Contra angle 20:1; Electric micromotor
  safe: Disposable prophy angle soft cup
Bur, Dental:
  unsafe: Carbide bur FG 557; Diamond flame coarse; Rotary endo file 25/.04
Scaler, Ultrasonic:
  unsafe: Piezo scaler unit; Insert 30K slim; LED curing light cordless; Apex locator
Gutta-Percha:
  safe: Gutta percha points .04 taper; Absorbent paper points; Root canal sealer; Fluoride varnish unit dose
Device, Anti-Snoring:
  safe: Printed nylon mandibular advancement splint; Boil and bite mouthguard
  unsafe: Herbst appliance with telescopic metal arms

# Eye, ear, nose and throat
Intraocular Lens:
  safe: Hydrophobic acrylic IOL +21.5 D; Preloaded aspheric toric lens 18.0D CYL 2.25; Three piece PMMA haptic posterior chamber lens; Capsular tension ring
Lenses, Soft Contact, Daily Wear:
  safe: Silicone hydrogel BC 8.6 DIA 14.2 -3.25 6 pack; Daily disposable toric 30pk; Multifocal trial lens
Lens, Contact (Other Material) - Daily:
  safe: Rigid gas permeable scleral lens; Multipurpose solution 12 oz with case
Aid, Surgical, Viscoelastic:
  safe: Sodium hyaluronate 1.4% syringe; Silicone oil 1000 cSt
Implant, Eye Valve:
  safe: Silicone glaucoma drainage plate; Punctal plug 0.6 mm
  conditional: Trabecular micro stent, titanium; Platinum eyelid weight 1.2 g
Knife, Ophthalmic:
  unsafe: Slit knife 2.4 mm angled; Capsulorhexis forceps; Hydrodissection cannula 27G
Camera, Ophthalmic, Ac-Powered:
  unsafe: Non-mydriatic fundus camera; Optical coherence tomographer; Slit lamp; Autorefractor keratometer; Phaco handpiece; Rebound tonometer
Frame, Spectacle:
  safe: Acetate frame 52-18; Polycarbonate single vision lens
  unsafe: Metal reading glasses +2.00 spring hinge
Hearing Aid, Air Conduction:
  unsafe: BTE hearing instrument 13 battery beige; RIC 312 wireless, graphite; Custom ITE left; Receiver 2R medium power; Desktop charger
  safe: Open dome 8 mm; Wax guards
Hearing Aid, Air Conduction With Wireless Technology:
  unsafe: Rechargeable receiver-in-canal Bluetooth; Self-fitting OTC earbuds; Remote microphone; miniRITE silver
Implant, Cochlear:
  conditional: Cochlear implant with slim electrode array; Bone anchored implant 4 mm with abutment
  unsafe: Sound processor black; Coil cable; Headpiece magnet strength 3; Rechargeable battery module
Audiometer:
  unsafe: Diagnostic audiometer with insert phones; Tympanometer; Otoscope LED
  safe: Foam ear tips; Disposable specula 4 mm
Tube, Tympanostomy:
  safe: Fluoroplastic collar button vent tube 1.27; Silicone T-tube
  conditional: Titanium ventilation tube; Partial ossicular prosthesis; Stapes piston 0.6 x 4.5
Splint, Intranasal Septal:
  safe: Silicone nasal airway splint; PVA nasal packing 8 cm; Chitosan sinus dressing
Prosthesis, Larynx:
  safe: Indwelling voice prosthesis 20 Fr; Heat and moisture exchanger cassette; Adhesive base plate

# Cardiac and vascular
Coronary Drug-Eluting Stent:
  conditional: Everolimus eluting stent system 3.0 x 18 RX; Sirolimus CoCr stent 2.5mm x 28mm
Stent, Superficial Femoral Artery:
  conditional: Self-expanding nitinol stent 6 x 120, 130 cm; Balloon expandable covered stent; Venous stent system
System, Endovascular Graft, Aortic Aneurysm Treatment:
  conditional: Bifurcated main body 28 x 14; Iliac limb extension; Thoracic stent graft
Prosthesis, Vascular Graft, Of 6mm And Greater Diameter:
  safe: ePTFE graft thin wall ringed 6 x 50; Gelatin sealed woven polyester bifurcate; Bovine pericardial patch; PTFE felt pledgets
Heart-Valve, Replacement:
  conditional: Bileaflet mechanical aortic valve 23; Stented pericardial bioprosthesis; Transcatheter valve 26 mm; Annuloplasty ring semi-rigid 30
  unsafe: Valve sizer set with handle
Transcatheter Septal Occluder:
  conditional: PFO occluder 25 mm; Vascular plug; Vena cava filter, jugular
Device, Neurovascular Embolization:
  conditional: Detachable platinum coil 4 mm x 8 cm helical soft; Flow diverter 4.0 x 20; Aneurysm clip curved 9 mm
  unsafe: Coil detachment controller
Device, Vascular, For Promoting Embolization:
  safe: Microspheres 300-500 um 2 ml syringe; PVA particles
  conditional: Fibered pushable coil 0.035
Wire, Guide, Catheter:
  unsafe: Guidewire .035 x 150 cm J tip PTFE coated; Hydrophilic nitinol wire angled stiff 260; PTCA GW 0.014 floppy; Pressure wire
Catheter, Percutaneous:
  unsafe: Braided guiding catheter 6F JL4; Microcatheter 2.4 Fr 150 cm; Aspiration catheter coil reinforced; Steerable sheath 8.5F; Stent retriever
Catheter, Angioplasty, Peripheral, Transluminal:
  unsafe: PTA balloon 5 x 100 OTW; NC balloon dilatation catheter; Inflation device 30 atm with gauge
Introducer, Catheter:
  unsafe: Micropuncture set 4F with needle and wire; Radial sheath kit 6 Fr
  safe: Vessel dilator 8 Fr; Peel-away sheath
Catheter, Electrode Recording, Or Probe, Electrode Recording:
  unsafe: Decapolar steerable diagnostic catheter; Irrigated ablation catheter; Temporary pacing lead bipolar; Connecting cable 10 pin
Implantable Pacemaker Pulse-Generator:
  conditional: Dual chamber pacemaker DR; Leadless pacemaker; CRT-P quadripolar
  unsafe: Programmer with telemetry wand; Bedside remote transmitter; Lead adaptor
Implantable Cardioverter Defibrillator (Non-Crt):
  conditional: ICD VR DF4; Active fixation defibrillation lead 65 cm; Insertable cardiac monitor
  unsafe: Epicardial patch lead
Permanent Pacemaker Electrode:
  conditional: Steroid eluting bipolar screw-in lead 52 cm; Suture sleeve
  unsafe: Stylet kit; Myocardial lead unipolar
Ventricular (Assist) Bypass:
  unsafe: Implantable blood pump kit; System controller; Intra-aortic balloon console; Centrifugal pump drive
Oxygenator, Cardiopulmonary Bypass:
  unsafe: Hollow fiber oxygenator with heat exchanger; Wire reinforced venous cannula
  safe: Perfusion tubing pack; Connector 3/8 x 1/2
Automated External Defibrillators (Non-Wearable):
  unsafe: AED semi-automatic; Adult multifunction defib pads; Lithium battery pack
Device, Hemostasis, Vascular:
  safe: Bioabsorbable closure plug 6F; Radial compression band
  conditional: Nitinol clip closure system

# Access, infusion and drainage
Port & Catheter, Implanted, Subcutaneous, Intravascular:
  conditional: Power injectable titanium port 8 Fr; Low profile port kit with polyurethane catheter; Dual lumen plastic port
Catheter, Intravascular, Therapeutic, Long-Term Greater Than 30 Days:
  safe: Silicone PICC 2 Fr single lumen; Tunneled cuffed catheter repair kit
  conditional: 5F dual lumen power PICC maximal barrier tray; Midline kit
Catheter, Intravascular, Therapeutic, Short-Term Less Than 30 Days:
  safe: IV cannula 20G x 1" PUR; Umbilical catheter 3.5 Fr
  unsafe: Triple lumen CVC kit 7 Fr with guidewire and scalpel; Thermodilution catheter
Catheter, Hemodialysis, Implanted:
  safe: Split tip chronic dialysis catheter 14.5F; Peritoneal coiled two cuff catheter
Set, Administration, Intravascular:
  safe: Extension set 7" with needleless connector; Gravity IV set 15 drop with roller clamp; 3-way stopcock; Disinfecting cap; 0.2 micron filter line
  conditional: Needle-free valve with internal spring; Safety Huber needle infusion set 20G
Syringe, Piston:
  safe: 10 mL luer lock syringe without needle; Prefilled saline flush; Oral enteral syringe
  unsafe: Insulin syringe with 31G needle
Needle, Hypodermic, Single Lumen:
  unsafe: 25G x 1" safety needle; Pen needle 32G 4mm; Blood lancet 28G; Spinal needle pencil point; Acupuncture needle
Pump, Infusion:
  unsafe: Large volume infusion pump; Syringe pump module; Ambulatory PCA pump; Pole clamp; Enteral feeding pump
  conditional: Non-magnetic infusion pump with remote
Pump, Infusion, Elastomeric:
  safe: Elastomeric pump 100 ml 2 ml/h
Pump, Infusion, Insulin:
  unsafe: Insulin pump with Bluetooth; Tubeless pod; Continuous glucose sensor and transmitter; Steel cannula infusion set
Pump, Infusion, Implanted, Programmable:
  conditional: Intrathecal drug pump 40 ml; Intrathecal catheter kit
Anesthesia Conduction Kit:
  unsafe: Epidural tray with Tuohy needle and wire reinforced catheter; Stimulating nerve block needle
  safe: Nylon epidural catheter closed tip
Injector And Syringe, Angiographic:
  unsafe: CT dual head contrast injector
  safe: 200 ml syringe with coiled tubing and spike
  conditional: Contrast injector for the magnet room
Shunt, Central Nervous System And Components:
  conditional: Programmable valve with antisiphon; Fixed pressure valve with reservoir; ICP bolt and sensor
  safe: Barium impregnated ventricular catheter; External drainage bag
  unsafe: Valve adjustment tool
Catheter, Irrigation:
  safe: Silicone round drain 19 Fr fluted; Bulb evacuator 100 cc; Penrose drain; Thoracic catheter straight 28 Fr; Locking pigtail drainage catheter
Apparatus, Suction, Ward Use, Portable, Ac-Powered:
  unsafe: Portable aspirator with battery; Negative pressure wound therapy pump
  safe: Suction canister 1200 cc with lid; Yankauer bulb tip; Connecting tube 6 ft
Regulator, Vacuum:
  conditional: Continuous intermittent suction regulator; Chest drain dry suction
Instrument, Biopsy:
  unsafe: Automatic core biopsy gun 14G x 10 cm; Bone marrow needle 11G; Dermal punch; Coaxial introducer
  conditional: Titanium coaxial needle and vacuum assisted probe
Marker, Radiographic, Implantable:
  conditional: Breast tissue marker ribbon shape; Gold fiducial 1.2 x 3 mm preloaded; Iodine-125 seed
  safe: Absorbable hydrogel spacer
  unsafe: Breast localization hook wire

# Digestive, urinary and reproductive
Catheter, Retention Type, Balloon:
  safe: All silicone Foley 16 Fr 10 cc 2-way; Latex coude catheter
  conditional: Temperature sensing Foley tray; Foley with spring inflation valve
Catheter, Straight:
  safe: Hydrophilic intermittent catheter male CH14; Closed system catheter kit; Male external catheter; Leg bag 500 ml; Urine meter drainage bag
Stent, Ureteral:
  safe: Double pigtail stent 6 x 26 polyurethane
  conditional: Metallic ureteral stent; Prostatic urethral implant
Dislodger, Stone, Basket, Ureteral, Metal:
  unsafe: Tipless nitinol basket 1.9 Fr; Ureteral access sheath
Pouch, Colostomy:
  safe: One-piece drainable pouch cut to fit; Convex skin barrier; Stoma paste
Tubes, Gastrointestinal (And Accessories):
  safe: Nasogastric feeding tube 8 Fr ENFit; PEG tube 20 Fr; Sump tube; Gravity feeding bag
  conditional: Low profile balloon gastrostomy button 14 Fr
  unsafe: Weighted feeding tube with stylet
Stents, Drains And Dilators For The Biliary Ducts:
  conditional: Fully covered metal biliary stent 10 x 60; Esophageal stent
  safe: Plastic pancreatic stent 5 Fr
Endoscope And Accessories:
  unsafe: Video colonoscope; Single use flexible bronchoscope; Image processor; Polypectomy snare; Biopsy forceps; Capsule endoscope; CO2 insufflator
  safe: Bite block with strap; Distal cap; Biopsy valve; Irrigation tubing
Ligator, Hemorrhoidal:
  conditional: Rotatable hemostasis clip 235 cm; Adjustable gastric band with port
  safe: Latex free ligation bands
Dialyzer, High Permeability With Or Without Sealed Dialysate System:
  safe: Polysulfone dialyzer 1.8 m2; Bloodline set; Acid concentrate
  unsafe: Hemodialysis machine; Reverse osmosis water system
Device, Impotence, Mechanical/Hydraulic:
  conditional: Inflatable penile prosthesis cylinders and pump; Artificial urinary sphincter
Pessary, Vaginal:
  safe: Silicone ring pessary with support #4; Menstrual cup; Latex condom; Personal lubricant; Plastic vaginal speculum; Embryo transfer catheter
Pump, Breast, Powered:
  unsafe: Double electric wearable breast pump; Pelvic floor stimulator probe
  safe: Breast shield 24 mm

# Soft tissue, wounds and textiles
Mesh, Surgical, Polymeric:
  safe: Polypropylene flat mesh 15 x 15; Composite ventral hernia patch; Midurethral sling; Resorbable scaffold; Preshaped inguinal mesh, left
Mesh, Surgical:
  safe: Porcine acellular dermal matrix 10 x 16; Collagen dura substitute; Nerve conduit 3 mm; Tendon reinforcement patch
Prosthesis, Breast, Noninflatable, Internal, Silicone Gel-Filled:
  safe: Smooth round moderate profile 350 cc; Silicone chin implant; Saline testicular implant
  conditional: Gel implant with microtransponder
Expander, Skin, Inflatable:
  unsafe: Breast tissue expander with integrated magnetic port 450cc; Port finder
Suture, Absorbable, Synthetic, Polyglycolic Acid:
  safe: PGA violet braided 3-0 70 cm; Barbed PDO suture; Chromic gut ties
Suture, Nonabsorbable, Synthetic, Polyethylene:
  safe: UHMWPE suture tape white/blue; Nylon monofilament 5-0; Silk 2-0
Suture, Nonabsorbable, Steel, Monofilament And Multifilament, Sterile:
  conditional: Sternal wire No. 5
Agent, Absorbable Hemostatic, Collagen Based:
  safe: Gelatin sponge; Oxidized cellulose; Bone wax; Cyanoacrylate skin adhesive; Hyaluronic acid dermal filler 1 ml; Surgical sealant
Dressing, Wound, Hydrophilic:
  safe: Bordered silicone foam 4 x 4; Calcium alginate rope; Hydrocolloid thin; Transparent film; Collagen powder; Hydrogel tube
Dressing, Wound, Drug:
  safe: Honey impregnated gauze; Chlorhexidine disc; Wound cleanser spray
  conditional: Silver antimicrobial dressing
Gauze/Sponge, Nonresorbable For External Use:
  safe: Gauze sponge 12 ply sterile; Lap sponge x-ray detectable; Cotton tipped applicator; ABD pad; Neuro patties
Bandage, Elastic:
  safe: Cohesive wrap 3 in x 5 yd; Adhesive strips fabric; Kinesiology tape; Paper tape; Fiberglass casting tape; Stockinette
Stocking, Medical Support (To Prevent Pooling Of Blood In Legs):
  safe: Knee high 20-30 mmHg closed toe beige M; Lymphedema arm sleeve; Anti-embolism thigh length
Sleeve, Limb, Compressible:
  unsafe: Sequential compression pump; Portable DVT device, rechargeable; Tourniquet system
  safe: Calf garment, standard
Polymer Patient Examination Glove:
  safe: Nitrile exam gloves powder free large 100/bx; Vinyl glove; Polyisoprene surgical glove 7.5
Gown, Surgical:
  safe: Level 3 reinforced gown XL; Fenestrated drape; Equipment cover; Shoe covers; Underpad
Mask, Surgical:
  unsafe: Earloop procedure mask with metal nose wire; N95 respirator
  safe: Face shield; Metal free tie-on mask
General Surgery Tray:
  unsafe: Laceration tray; Custom angio pack; Suture removal kit; Basic procedure pack
  safe: Dressing change kit; Skin prep tray
Pack, Hot Or Cold, Disposable:
  safe: Instant cold pack; Reusable gel pack; Infant heel warmer
  unsafe: Air activated heat wrap with iron powder

# Airway and breathing
Tube, Tracheal (W/Wo Connector):
  conditional: Cuffed endotracheal tube 7.5 Murphy eye; Subglottic suction ETT; Double lumen endobronchial tube
  safe: Uncuffed oral tube 3.0; Tube holder; Bougie
  unsafe: Wire reinforced tube; Intubating stylet aluminum; EMG tube
Tube Tracheostomy And Tube Cuff:
  conditional: Cuffed trach tube size 8; Silicone pediatric tracheostomy tube flexible
  safe: Cuffless fenestrated tube; Inner cannula; Speaking valve; Neck tie
Airway, Oropharyngeal, Anesthesiology:
  safe: Guedel airway 90 mm; Nasopharyngeal airway 28 Fr; Gel supraglottic airway size 4
  conditional: Laryngeal mask with pilot balloon size 3
Laryngoscope, Rigid:
  unsafe: Video laryngoscope monitor; Mac 3 fiber optic blade; LED handle
  conditional: Non-magnetic handle and blade set
Cannula, Nasal, Oxygen:
  safe: Adult cannula with 7 ft tubing; CO2 sampling line; Venturi mask; Bubble humidifier; Small volume nebulizer with mouthpiece; Valved holding chamber
Circuit, Breathing (W Connector, Adaptor, Y Piece):
  safe: Expandable anesthesia circuit with 3 L bag; Bacterial viral filter HME; Cushion face mask size 5; Soda lime canister; Closed suction catheter
  unsafe: Heated wire circuit with chamber
Ventilator, Emergency, Manual (Resuscitator):
  conditional: Adult bag valve mask with PEEP valve and manometer; Infant T-piece resuscitator
Ventilator, Continuous, Facility Use:
  unsafe: ICU ventilator; Anesthesia workstation; Heated humidifier; Oxygen sensor cell
  conditional: Pneumatic transport ventilator
Ventilator, Non-Continuous (Respirator):
  unsafe: Auto CPAP with modem; Full face mask with magnetic clips; Oxygen concentrator 5 L; Compressor nebulizer; Spirometer
  safe: Nasal pillows cushion; Headgear; Disposable filter
Regulator, Pressure, Gas Cylinder:
  conditional: Aluminum oxygen regulator 0-15 LPM; Thorpe tube flowmeter; Air oxygen blender
  unsafe: Steel cylinder with cart; Conserving regulator brass

# Stimulation and monitoring
Stimulator, Spinal-Cord, Totally Implanted For Pain Relief:
  conditional: Rechargeable IPG 16 channel; Percutaneous lead 8 contact 60 cm; Paddle lead; Lead anchor
  unsafe: External trial stimulator; Patient remote control; Charger belt; Tunneling tool
Stimulator, Electrical, Implanted, For Parkinsonian Tremor:
  conditional: Directional DBS lead; Vagus nerve generator; Sacral neurostimulator; Hypoglossal stimulation lead
  unsafe: Clinician programmer tablet
Stimulator, Nerve, Transcutaneous, For Pain Relief:
  unsafe: Dual channel TENS EMS unit; Interferential stimulator; Lead wires; Bone growth stimulator; Microcurrent facial device; Transcranial magnetic stimulation coil
Electrode, Cutaneous:
  unsafe: Self adhesive electrodes 2 x 2 pigtail; Gold cup EEG electrode; Subdermal needle electrode twisted pair; Conductive garment
  conditional: Conductive plastic EEG electrode set
Electrode, Depth:
  unsafe: Subdural grid 4 x 8; Microelectrode
  conditional: Stereo EEG depth electrode 12 contact
Electrode, Electrocardiograph:
  unsafe: Foam snap electrode solid gel; Resting tab electrode; Prewired neonatal electrode
  conditional: Radiolucent carbon snap electrode
Media, Electroconductive:
  safe: Electrode gel 250 g; Ultrasound transmission gel; Skin prep paste; Probe cover sterile
Electrocardiograph:
  unsafe: 12 lead ECG with Wi-Fi; Holter recorder; Wearable patch monitor; Trunk cable 5 lead; EEG amplifier 32 channel; Sleep recorder
Oximeter:
  unsafe: Fingertip pulse oximeter OLED; Adult reusable SpO2 sensor; Disposable neonatal wrap sensor; Extension cable
  conditional: Fiber optic oximetry sensor
Monitor, Physiological, Patient (With Arrhythmia Detection Or Alarms):
  unsafe: Bedside multiparameter monitor 15 inch; Telemetry transmitter; Capnography module; Central station; Fetal doppler; Power supply
System, Measurement, Blood-Pressure, Non-Invasive:
  unsafe: Automatic upper arm monitor; Aneroid sphygmomanometer; Dual head stethoscope; Disposable pressure transducer
Blood Pressure Cuff:
  safe: Soft disposable cuff adult, plastic connector
  unsafe: Reusable cuff with metal bayonet
Thermometer, Electronic, Clinical:
  unsafe: Infrared forehead thermometer; Esophageal temperature probe 400 series; Digital scale
  safe: Probe covers
System, Thermal Regulating:
  unsafe: Forced air warming unit; Fluid warmer; Electric heating pad; Infant incubator; Cold therapy pump
  safe: Upper body warming blanket
Lamp, Infrared, Therapeutic Heating:
  unsafe: Red light LED panel; Phototherapy mask; Percussion massager; Shockwave applicator; Therapeutic ultrasound unit

# Imaging, radiotherapy and software
System, Nuclear Magnetic Resonance Imaging:
  conditional: 1.5T whole body scanner; In-bore audio and video system; Detachable patient table; Respiratory gating sensor
  safe: Foam positioning pad set; Quality assurance phantom; Pneumatic headphones
Coil, Magnetic Resonance, Specialty:
  conditional: 16 channel knee coil 3.0T; Flex array receive only; Breast biopsy coil
  safe: Biopsy grid and needle block
System, Imaging, Pulsed Doppler, Ultrasonic:
  unsafe: Diagnostic ultrasound system; Linear array transducer; Handheld wireless probe; Bladder scanner
System, X-Ray, Stationary:
  unsafe: Flat panel detector 14 x 17; Mobile C-arm; Computed tomography system; Intraoral sensor size 2; Cone beam unit; Mammography system; Tube housing assembly; Lead apron
Accelerator, Linear, Medical:
  safe: Thermoplastic head and shoulder mask; Vacuum cushion; Tissue equivalent bolus; Knee support; Skin marker
  unsafe: Carbon fiber couchtop; Ion chamber array; Linear accelerator
  conditional: Glass fiber indexed baseplate
System, Applicator, Radionuclide, Remote-Controlled:
  conditional: Titanium tandem and ring applicator; Vaginal cylinder set
  unsafe: Afterloader; Transfer guide tube
System, Image Processing, Radiological:
  unsafe: Diagnostic display 5 MP; Review workstation; Intraoral scanner with cart
  safe: Cloud based image analysis software; Viewer application version 3.2

# Mobility, furniture and the laboratory
Wheelchair, Mechanical:
  unsafe: Folding wheelchair 18" swing away footrests; Rollator with seat; Aluminum crutches; Transport chair; Commode
  conditional: Non-ferrous wheelchair; Non-magnetic stretcher and IV pole
Wheelchair, Powered:
  unsafe: Mid wheel drive power chair; 4 wheel scooter; Patient lift electric
Bed, Ac-Powered Adjustable Hospital:
  unsafe: Full electric bed; Operating table; Surgical light; Alternating pressure mattress with pump; Exam chair; Fall alarm pad
Support, Patient Position:
  safe: Gel head ring; Foam wedge; Transfer slide sheet; Heel protector; Limb holder; Air transfer mat
Orthosis, Limb Brace:
  unsafe: Hinged ROM knee brace; Wrist splint with aluminum stay; Walker boot; Microprocessor knee; Pylon adapter
  safe: Neoprene sleeve; Arm sling; Foot orthotic insole; Silicone prosthetic liner; Abdominal binder
Orthosis, Cervical:
  safe: Rigid adjustable collar; Foam collar
  conditional: Halo ring and vest with titanium pins; Radiolucent skull clamp; Pelvic sling
System, Test, Blood Glucose, Over The Counter:
  unsafe: Glucose meter kit; Lancing device
  safe: Test strips 50 ct; Control solution
Analyzer, Chemistry (Photometric, Discrete), For Clinical Use:
  unsafe: Automated chemistry analyzer; Centrifuge; Real-time PCR instrument; Slide stainer; Microscope; Steam sterilizer; Blood bank refrigerator
Reagent, General Purpose:
  safe: Immunoassay reagent kit 100 tests; Calibrator set; Rapid antigen test cassette; Agar plate; Monoclonal antibody; Buffer solution; Urine drug screen cup
Container, Specimen, Sterile:
  safe: Specimen cup 120 ml; Flocked swab with transport medium; Blood collection tube EDTA; Sharps container; Formalin jar
