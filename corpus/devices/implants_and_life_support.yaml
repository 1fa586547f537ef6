# Model-written and model-labelled records of implants, life support and their accessories, which
# are most of the registry's early records. They were written with the training companies' records
# in view, and no clinician checked them. The format is that of records.yaml.

# Orthopaedics and spine
Orthosis, Spinal Pedicle Fixation, For Degenerative Disc Disease:
  conditional: MAS 7.5X50 TI; Uniplanar screw 5.0 x 35; Locking cap; Lordosed rod 45 mm; Iliac connector, offset; Domino 5.5-6.35
Orthosis, Spondylolisthesis Spinal Fixation:
  conditional: Monoaxial screw; Transverse link; Percutaneous rod, bulleted
Posterior Cervical Screw System:
  conditional: Occipital plate, medium; Lateral mass screw 3.5 x 14; Laminoplasty plate
System, Facet Screw Spinal Device:
  conditional: Facet screw with washer; Interspinous fusion plate 10 mm
Intervertebral Fusion Device With Bone Graft, Cervical:
  conditional: ACIF 12X14X6 7DEG; Cervical spacer, convex, Ti coated; Porous tantalum implant
Cement, Bone, Vertebroplasty:
  safe: Vertebral augmentation cement with barium sulfate; Low viscosity radiopaque cement, 20 g powder and monomer
Prosthesis, Hip, Semi-Constrained, Metal/Polymer, Cemented:
  conditional: CEM STEM SZ 2 HIGH OFFSET; All poly cup 28 x 50; Distal centralizer; Apical hole plug; Dome screw 6.5 x 30; Taper sleeve +0
Prosthesis, Hip, Semi-Constrained, Metal/Metal, Resurfacing:
  conditional: Resurfacing head 48; Monoblock cup
Prosthesis, Knee, Patello/Femorotibial, Semi-Constrained, Uncemented, Porous, Coated, Polymer/Metal/Polymer:
  conditional: FEM CR POROUS RT SZ 6; ART SURF 12MM; Rotating platform bearing; Metaphyseal cone; Patellofemoral trochlea; Hinge axle and bushing
Prosthesis, Shoulder, Hemi-, Humeral, Metallic Uncemented:
  conditional: Stemless nucleus; Fracture stem; Reversed tray +6; Retentive poly cup; Peripheral locking screw
Prosthesis, Elbow, Constrained, Cemented:
  conditional: Ulnar component, small left; Distal ulna head; Carpal plate
Prosthesis, Wrist, Carpal Trapezium:
  safe: Silicone trapezium implant; Pyrocarbon interposition spacer
Pin, Fixation, Threaded:
  conditional: Half pin 5 x 150 HA coated; Fusion beam 6.5; Osteotomy wedge, porous titanium
Bone Void Filler, Synthetic:
  safe: Moldable putty 10cc; Injectable calcium phosphate cement; Cancellous chips; Morsels 1-4 mm 30 cc; Wedge 10 mm; Foam pack; DBM crunch 5 cc
Filler, Recombinant Human Bone Morphogenetic Protein, Collagen Scaffold:
  safe: Bone graft kit, small; Growth factor with matrix
Acid, Hyaluronic, Intraarticular:
  safe: Viscosupplement 2 ml prefilled syringe; Single injection cross-linked gel
Stimulator, Bone Growth, Non-Invasive:
  unsafe: Pulsed electromagnetic field spinal stimulator; Low intensity ultrasound bone healing system; Implantable fusion stimulator with mesh cathode

# Heart and vessels
Pulse Generator, Permanent, Implantable:
  conditional: Single chamber SR pacemaker, IS-1; Rate responsive DDDR generator
  unsafe: Single chamber SSIR pacer; Pacing system analyzer; Torque wrench; Lead cap kit; Test magnet
Pulse Generator, Pacemaker, Implantable, With Cardiac Resynchronization (Crt-P):
  unsafe: Biventricular generator; Coronary sinus delivery catheter and slitter; Patient cable
  conditional: Left ventricular lead, quadripolar 86 cm
Wearable Automated External Defibrillator:
  unsafe: Electrode belt; Monitor and holster; Charger with modem
Dc-Defibrillator, Low-Energy, (Including Paddles):
  unsafe: DEFIB/MON 12-LEAD SPO2 NIBP ETCO2 ENG; Internal paddles; Pediatric electrodes, 1 pair; AC power adapter; AED PKG FULLY AUTO FRENCH W/ CARRY CASE
Compressor, Cardiac, External:
  unsafe: Automated chest compression system; Load distributing band; CPR feedback sensor
Cardiac Ablation Percutaneous Catheter:
  unsafe: Contact force catheter, D curve 8F; Cryoballoon 28 mm; RF generator and remote; Irrigation pump; Mapping patch kit
Console, Heart-Lung Machine, Cardiopulmonary Bypass:
  unsafe: Roller pump 6 inch; Heater-cooler; Bubble detector; Blood parameter monitor; Gas blender
Artificial Heart:
  unsafe: Pneumatic driver; Outflow graft and sewing ring kit; Battery clip; Driveline extension
Heart-Valve, Allograft:
  safe: Cryopreserved pulmonary conduit; Stentless porcine root; Decellularized cardiac patch
Mitral Valve Repair Devices:
  conditional: Clip delivery system; Flexible annuloplasty band; Aortic valved graft; Pulmonary valve, transcatheter
System, Appendage Closure, Left Atrial:
  conditional: Closure device with delivery system 27 mm; Duct occluder; Muscular VSD occluder
Stent, Intracranial Neurovascular:
  conditional: Braided stent 3.5 x 23; Coil assist stent; Intrasaccular mesh device
Stent, Coronary, Bare Metal:
  conditional: SDS 2.75X15 RX; Premounted OTW stent system; Platinum chromium monorail 4.00 x 20
Graft, Vascular, Synthetic/Biologic Composite:
  safe: Heparin bonded graft, stretch, tapered 4-7 mm; Collagen coated knitted straight 8 x 60; Bovine carotid artery graft; Carotid patch 0.8 x 8; Spiral supported axillobifemoral
Agent, Injectable, Embolic:
  safe: n-BCA liquid embolic; Calibrated hydrogel beads 100-300
  conditional: EVOH liquid embolic with tantalum

# Nervous system and hearing
Stimulator, Spinal-Cord, Implanted (Pain Relief):
  unsafe: Trial lead kit 50 cm; Extension 2x8; OR cable; Wearable antenna assembly; Non-rechargeable pulse generator; Pocket adapter
  conditional: Octopolar lead; Receiver stimulator kit
Intestinal Stimulator:
  unsafe: Gastric neurostimulator; Vagal blocking regulator; Baroreflex generator; Transmit coil
Shunt, Cerebrospinal Fluid:
  conditional: Adjustable valve with gravitational unit; Burr hole valve, medium pressure; Lumboperitoneal shunt kit; Titanium connector
  safe: Antibiotic impregnated peritoneal catheter 120 cm; Silicone CSF reservoir
Sealant, Dural:
  safe: PEG hydrogel sealant 5 ml; Dural regeneration matrix 3 x 3; Onlay graft; Nerve protector 7 x 40
Cover, Burr Hole:
  conditional: Cranial flap clamp 16 mm; Straight plate 2 hole; Contourable mesh; Emergency screw
Implant, Hearing, Active, Middle Ear:
  unsafe: Audio processor, anthracite; Fitting interface; Battery pack cover; Ear hook and retention kit; Remote assistant; Dry storage kit

# Eye and face
Lens, Intraocular, Toric Optics:
  safe: One-piece UV absorbing IOL 13.0 mm 22.0 D; Diffractive multifocal +3.0 add; Accommodating lens; Phakic lens; Anterior chamber lens; Yellow aspheric 6.0 optic
Lenses, Soft Contact, Extended Wear:
  safe: Monthly sphere 8.4 14.0 -01.75; Bandage lens
Implant, Orbital, Extra-Ocular:
  safe: Scleral buckle silicone band; Porous orbital sphere 20 mm; Conformer; Lacrimal intubation stent; Corneal ring segment
Excimer Laser System:
  unsafe: Refractive laser workstation; Wavefront aberrometer
Prosthesis, Chin, Internal:
  safe: Extended anatomical chin, large; Malar shell; Nasal dorsum ePTFE; Carving block; Calf implant; Gluteal implant; Ear framework
Ossicular Replacement:
  conditional: Titanium TORP adjustable; Platinum fluoroplastic piston; Nitinol stapes prosthesis; Bucket handle
  safe: Hydroxylapatite incus strut; Beveled grommet; Thyroplasty implant; Septal button; Tracheal T-tube

# Soft tissue
Suture, Absorbable, Synthetic:
  safe: UD BR 2-0 27IN CT-1; Monofilament violet 4/0 45cm reverse cutting 19 mm; Knotless barbed device; Plain gut 5-0 P-3
Suture, Nonabsorbable, Synthetic, Polyamide:
  safe: BLK MONO 6-0 18" double armed; Green braided polyester with pledgets; PTFE suture 3/8 circle needle
Mesh, Surgical, Non-Absorbable, Abdominal Hernia:
  safe: Lightweight macroporous 6 x 6 in; Plug and patch, large; Self-gripping mesh; Umbilical patch with strap; Dual sided oval with absorbable barrier
Mesh, Surgical, Synthetic, Urogynecologic, For Stress Urinary Incontinence, Female:
  safe: Transobturator sling system; Single incision sling; Y-mesh; Male sling; Urethral bulking agent
Mesh, Surgical, Collagen, Staple Line Reinforcement:
  safe: Buttress for 60 mm stapler; Fistula plug; Reconstructive tissue matrix, perforated; Fetal bovine dermis 10 x 15; Small intestinal submucosa graft, 4 layer
Barrier, Absorbable, Adhesion:
  safe: Adhesion barrier 5 x 6; Bioresorbable film; Hemostatic matrix kit with thrombin; Polysaccharide powder; Pleural air leak sealant
Device, Dermal Replacement:
  safe: Bilayer wound matrix; Dermal regeneration template; Living skin substitute; Injectable gel with lidocaine
Stapler, Surgical:
  conditional: Endo reload 45 mm medium thick; Clip applier with 20 titanium clips; Helical tack fixation device; Purse string device
  safe: Absorbable tacks 30; Absorbable subcuticular stapler
Expander, Tissue:
  unsafe: Tall height textured expander with suture tabs; Expander with integral injection dome; Magnetic port locator
Prosthesis, Penile:
  conditional: Malleable rod 11 mm; Reservoir 100 ml; Occlusive cuff 4.5 cm; Rear tip extender; Intragastric balloon

# Life support
Ventilator, Continuous, Minimal Ventilatory Support, Facility Use:
  unsafe: VENT ASSY 120V ENGLISH; Bilevel ventilator with humidifier, international; Neonatal option; Portable ventilator, refurbished; Flow sensor; Detachable battery; Roll stand
Ventilator, High Frequency:
  unsafe: Oscillatory ventilator; Nitric oxide delivery system; Cough assist; High flow therapy unit
Vaporizer, Anesthesia, Non-Heated:
  unsafe: Sevoflurane vaporizer keyed fill; Desflurane vaporizer; Multigas module; Apnea monitor
Ventilator, Emergency, Powered (Resuscitator):
  conditional: Gas powered disposable resuscitator; Pneumatic ventilator with alarms; Demand valve
Tracheostomy Tube And Accessories:
  conditional: TRACH TUBE CUFFED FEN 6.0; Tight to shaft cuff neonatal; Percutaneous tube with subglottic port
  safe: Uncuffed pediatric 3.5; Laryngectomy tube; Disposable inner cannula; Decannulation plug
Generator, Oxygen, Portable:
  unsafe: Portable oxygen concentrator with 16 cell battery; Liquid oxygen reservoir; Stationary 10 L 230V
Dialyzer, Capillary, Hollow Fiber:
  safe: High flux dialyzer e-beam; Hemofilter set; Bicarbonate cartridge; Transfer set with twist clamp
System, Dialysate Delivery, Single Patient:
  unsafe: Dialysis machine with blood volume monitor; CRRT control unit; Home cycler; Apheresis system; Warmer
Catheter, Hemodialysis, Non-Implanted:
  safe: Acute dual lumen 12F x 20 cm, curved extensions; Tunneled silicone catheter 9.6 Fr
  conditional: Chronic catheter insertion kit; Triple lumen high flow tray
Warmer, Infant Radiant:
  unsafe: Radiant warmer with scale; Transport incubator; Rapid infuser
Automated Insulin Dosing System:
  unsafe: PUMP 3.0ML BLUE MG/DL; Sensor 5 pack; Receiver kit, black; Transmitter with inserter
